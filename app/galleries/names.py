"""Names and limits that forms, JSON bodies and paths share."""

import re
import unicodedata
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

from nasion.app.base.input_types import Label
from nasion.core.sheets.cells import SEPARATOR
from nasion.core.sheets.groups import group_name

# A subject id may hold slashes, so it must not end as one of the routes below a subject does.
ROUTE_ENDING = re.compile(r"/(export|unlock|samples(/[^/]*)?)$")
CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def _plain(text: str) -> str:
    """One spelling for text that looks the same."""
    text = unicodedata.normalize("NFC", text.strip())
    if not text or CONTROL_CHARACTER.search(text):
        raise ValueError("it must not be blank or hold control characters")
    return text


def _addressable(name: str) -> str:
    if ROUTE_ENDING.search(name) or {".", ".."} & set(name.split("/")):
        raise ValueError("it must not have . or .. between slashes, or end in /export, /unlock or /samples/…")
    return name


def _group(name: str) -> str:
    if SEPARATOR.search(name) or '"' in name:
        raise ValueError("a group's name must not hold a comma, a semicolon, a bar or a quote")
    return group_name(name)


@cache
def _time_zones() -> dict[str, str]:
    # `localtime` would differ between replicas.
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def _time_zone(name: str) -> str:
    if known := _time_zones().get(name.strip().lower().replace(" ", "_")):
        return known
    raise ValueError("write a time zone's name, such as Europe/Berlin or America/New_York")


Text = Annotated[Label, AfterValidator(_plain)]
SubjectId = Annotated[Text, AfterValidator(_addressable)]
Consent = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_plain)]
Credentials = Annotated[list[Text], Field(max_length=32), AfterValidator(lambda cards: sorted(set(cards)))]
GalleryName = Annotated[str, Field(pattern=r"^\w([\w .-]*\w)?$", max_length=64)]
Group = Annotated[str, Field(max_length=64), AfterValidator(_plain), AfterValidator(_group)]
Groups = Annotated[list[Group], Field(max_length=64), AfterValidator(lambda names: sorted(set(names)))]
TimeZone = Annotated[Label, AfterValidator(_time_zone)]
Rate = Annotated[float, Field(ge=1e-12, lt=1)]
RetentionDays = Annotated[int, Field(ge=1, le=36500)]
