"""Checked types for what requests hold."""

import re
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from nasion.app.base.clock import in_utc


def _written_out(moment: object) -> object:
    """Pydantic takes any number for Unix time, so a `valid_from` of 20280105 would be a day in 1970."""
    if isinstance(moment, date) or (isinstance(moment, str) and re.match(r"\d{4}-", moment)):
        return moment
    raise ValueError("write the time as 2028-01-05 or 2028-01-05T08:30:00Z")


def _moment(moment: datetime) -> datetime:
    try:
        return in_utc(moment)
    except OverflowError:
        raise ValueError("the time is out of range") from None


# A time without a zone is in UTC.
Moment = Annotated[datetime, BeforeValidator(_written_out), AfterValidator(_moment)]
Day = Annotated[date, BeforeValidator(_written_out)]
Label = Annotated[str, Field(min_length=1, max_length=200)]


def without_defaults(schema: dict[str, Any]) -> None:
    """For a PATCH body. A generated client would send each default that it is told of, and so reset that member."""
    for member in schema["properties"].values():
        member.pop("default", None)
