from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import example, given, settings
from hypothesis import strategies as st

from nasion.core.sheets.days import day_ending, day_starting, end_of, start_of

ZONES = ["UTC", "Europe/Berlin", "America/Santiago", "America/Havana", "Pacific/Kiritimati", "Pacific/Pago_Pago"]
TICK = timedelta(microseconds=1)


@settings(derandomize=True)
@given(st.dates(date(2000, 1, 1), date(2100, 1, 1)), st.sampled_from(ZONES))
@example(date(2027, 9, 5), "America/Santiago")  # has no midnight
@example(date(2027, 11, 7), "America/Havana")  # has two
def test_the_edges_hold_the_whole_day_and_no_more(day, zone):
    start, end = start_of(day, zone), end_of(day, zone)
    days = [moment.astimezone(ZoneInfo(zone)).date() - day for moment in (start - TICK, start, end - TICK, end)]
    assert [each.days for each in days] == [-1, 0, 0, 1]
    assert day_starting(start, zone) == day_ending(end, zone) == day
    assert day_starting(start + TICK, zone) is day_ending(end - TICK, zone) is None


def test_the_first_and_last_day_of_the_calendar_have_edges_in_every_zone():
    for zone in ZONES:
        assert day_starting(start_of(date.min, zone), zone) == date.min
        assert day_ending(end_of(date.max, zone), zone) == date.max
    assert end_of(date(2027, 3, 31), "Europe/Berlin") == datetime(2027, 3, 31, 22, tzinfo=UTC)
