"""Dates as people write them. What could be read in two ways is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from nasion.core.base.errors import InputError
from nasion.core.sheets.days import LAST_MOMENT, end_of, start_of

DateOrder = Literal["dmy", "mdy"]
# In English, German, French and Spanish. Any beginning that only one month has will do.
MONTHS = (
    "january januar jänner janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
FILLER = re.compile(r"(?<=\d)(st|nd|rd|th|er)\b|\b(of|de)\b|[年月日]")
TIME_OF_DAY = re.compile(
    r"(?:,? (?:at )?|(?<=\d)t)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap])?(?(half)\.?m\.?)"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?$"
)
MAX_LENGTH = 64
ADVICE = "Write it as 2099-12-31."


def parse_moment(text: str, zone: str, *, end: bool, order: DateOrder | None = None) -> datetime:
    """In UTC: the start or the `end` of a day in `zone`, or the moment that is written, there unless it says where."""
    written = parse_date(text, order)
    if not isinstance(written, datetime):
        return (end_of if end else start_of)(written, zone)
    if written.date() == date.max:  # in UTC it might lie beyond the calendar
        return LAST_MOMENT
    try:
        return written.replace(tzinfo=written.tzinfo or ZoneInfo(zone)).astimezone(UTC)
    except OverflowError:
        raise InputError(f"{text!r}, which is out of range. {ADVICE}") from None


def parse_date(text: str, order: DateOrder | None = None) -> date | datetime:
    """A day, or a moment if a time of day follows. A bare 00:00 counts as the day, as programs export days so.

    `order` settles 01/02/2099. A refusal's message begins with the text.
    """
    plain = WEEKDAY.sub("", " ".join(text.lower().split()))
    try:
        if len(plain) > MAX_LENGTH:
            raise ValueError
        if not (clock := TIME_OF_DAY.search(plain)):
            return _day(plain, order)
        day, at = _day(plain[: clock.start()], order), _time(clock)
        return day if at == time() and at.tzinfo is None else datetime.combine(day, at)
    except InputError as error:
        raise InputError(f"{text!r}, {error}") from None
    except (ValueError, OverflowError):
        raise InputError(f"{text[:MAX_LENGTH]!r}, which is no date. {ADVICE}") from None


def is_date(text: str) -> bool:
    """In either order of day and month."""
    for order in get_args(DateOrder):
        with suppress(InputError):
            return bool(parse_date(text, order))
    return False


def _day(text: str, order: DateOrder | None) -> date:
    if re.fullmatch(r"(19|2\d)\d{6}", text):
        return date.fromisoformat(text)
    if re.fullmatch(r"[\d.,]+", text) and text.count(".") < 2:
        raise InputError(f"which is a number and no date. Format the cell as a date, or {ADVICE.lower()}")
    parts = re.findall(r"\d+|[^\W\d]+|[^\s./,-]", FILLER.sub(" ", text))
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        return date(int(first), _month(second), int(third))
    if len(third) != 4 and third.isdigit():
        raise InputError(f"whose year does not have four digits. {ADVICE}")
    if first.isdigit() and second.isdigit():
        order = order or _evident_order(int(first), int(second))
    else:
        order = "dmy" if first.isdigit() else "mdy"
    day, month = (first, second) if order == "dmy" else (second, first)
    return date(int(third), _month(month), int(day))


def _evident_order(first: int, second: int) -> DateOrder:
    if first != second and 1 <= first <= 12 and 1 <= second <= 12:
        one, other = (
            f"{day} {MONTHS[month - 1].split()[0].title()}" for day, month in ((first, second), (second, first))
        )
        raise InputError(f"which could be {one} or {other}. Write it as 2099-12-31, or give a sheet's date order.")
    return "mdy" if second > 12 else "dmy"


def _month(word: str) -> int:
    if word.isdigit():
        return int(word)
    (month,) = (at for at, names in enumerate(MONTHS, 1) if len(word) >= 3 and f" {word}" in f" {names}")
    return month


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    zone: tzinfo | None = UTC if clock["utc"] else None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(clock["minute"]), int(clock["second"] or 0), microsecond, zone)
