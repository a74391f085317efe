"""A date means that whole day in a time zone. These give its edges in UTC, and the day of an edge."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

FIRST_MOMENT, LAST_MOMENT = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
DAY = timedelta(days=1)


def start_of(day: date, zone: str) -> datetime:
    return FIRST_MOMENT if day == date.min else datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)


def end_of(day: date, zone: str) -> datetime:
    """The start of the next day. Personnel systems write the last day of 9999 for no end."""
    return LAST_MOMENT if day == date.max else start_of(day + DAY, zone)


def day_starting(moment: datetime, zone: str) -> date | None:
    """None if no day starts at this moment."""
    return next((day for day in _days_around(moment) if start_of(day, zone) == moment), None)


def day_ending(moment: datetime, zone: str) -> date | None:
    return next((day for day in _days_around(moment) if end_of(day, zone) == moment), None)


def _days_around(moment: datetime) -> list[date]:
    number = moment.toordinal()
    return [date.fromordinal(near) for near in range(max(number - 1, 1), min(number + 1, date.max.toordinal()) + 1)]
