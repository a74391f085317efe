"""Times as people at a site type and read them: in the gallery's time zone, where a date is that whole day."""

from datetime import date, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from nasion.core.base.errors import InputError
from nasion.core.sheets.days import day_ending, day_starting

if TYPE_CHECKING:
    from nasion.app.client.connection import Client

DAYS_FROM_NOW = {"yesterday": -1, "today": 0, "tomorrow": 1}


class SiteTime:
    def __init__(self, client: "Client", gallery: str | None) -> None:
        """With no gallery, it is UTC."""
        self._client, self._gallery = client, gallery

    @cached_property
    def zone(self) -> str:
        return str(self._client.call("GET", "galleries", self._gallery)["time_zone"]) if self._gallery else "UTC"

    def read(self, option: str, text: str) -> date | datetime:
        from nasion.core.sheets.dates import parse_date

        if (days := DAYS_FROM_NOW.get(text.strip().lower())) is not None:
            return datetime.now(ZoneInfo(self.zone)).date() + timedelta(days)
        try:
            when = parse_date(text)
        except InputError as error:
            raise InputError(f"{option} is {error}") from None
        return when.replace(tzinfo=ZoneInfo(self.zone)) if isinstance(when, datetime) and not when.tzinfo else when

    def member(self, option: str, text: str | None, *, day: str, moment: str) -> dict[str, str | None]:
        """An option as the API's member for a `day`, or for a `moment`. An empty text is null."""
        if not text:
            return {} if text is None else {moment: None}
        when = self.read(option, text)
        return {moment if isinstance(when, datetime) else day: when.isoformat()}

    def edge(self, moment: str, *, end: bool) -> str:
        """The first or last day of a period, or its time if that lies within a day."""
        day = (day_ending if end else day_starting)(datetime.fromisoformat(moment), self.zone)
        return str(day or self.show(moment))

    def show(self, moment: str | None) -> str | None:
        if not moment:
            return None
        try:
            return f"{datetime.fromisoformat(moment).astimezone(ZoneInfo(self.zone)):%Y-%m-%d %H:%M:%S %Z}"
        except OverflowError:  # the end of 9999
            return moment
