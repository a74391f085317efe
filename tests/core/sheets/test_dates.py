from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nasion.core.base.errors import InputError
from nasion.core.sheets.dates import parse_date


@pytest.mark.parametrize(
    "text",
    [
        "2099-03-31",
        "2099/3/31",
        "20990331",
        "31.03.2099",
        "31. 3. 2099.",
        "31/03/2099",
        "3/31/2099",
        "31-Mar-2099",
        "31MAR2099",
        "31st of March, 2099",
        "Mar. 31, 2099",
        "Tuesday, March 31, 2099",
        "31. März 2099",
        "31 de marzo de 2099",
        "2099年3月31日",
        "2099-03-31 00:00:00.000",
        "3/31/2099 12:00\u202fAM",
    ],
)
def test_a_day_as_people_write_it(text):
    assert parse_date(text) == date(2099, 3, 31)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("31.03.2099 17:30", datetime(2099, 3, 31, 17, 30)),
        ("Mar 31, 2099, 5:30 p.m.", datetime(2099, 3, 31, 17, 30)),
        ("2099-03-31T00:00:00Z", datetime(2099, 3, 31, tzinfo=UTC)),
        ("2099-03-31T17:30:00.5+02:00", datetime(2099, 3, 31, 15, 30, 0, 500_000, UTC)),
        ("2099-03-31 17:30 -0530", datetime(2099, 3, 31, 23, tzinfo=UTC)),
    ],
)
def test_a_time_of_day_makes_it_a_moment(text, moment):
    assert parse_date(text) == moment


@pytest.mark.parametrize(
    ("text", "order", "cause"),
    [
        ("01/02/2099", None, "'01/02/2099', which could be 1 February or 2 January"),
        ("01.02.2099 17:00", None, "could be"),
        ("31.12.99", "dmy", "four digits"),
        ("31-Dec-99", None, "four digits"),
        ("73050", None, "a number"),
        ("73050,5", None, "a number"),
        ("12/31/2099", "dmy", "no date"),
        ("30.02.2099", None, "no date"),
        ("March 2099", None, "no date"),
        ("1 jui 2099", None, "no date"),
        ("2099-03-31 17:30 EST", None, "no date"),
        ("never", None, "no date"),
    ],
)
def test_what_is_not_surely_one_date_is_refused(text, order, cause):
    with pytest.raises(InputError, match=cause):
        parse_date(text, order)


@given(st.dates(date(1900, 1, 1)), st.sampled_from([("dmy", "%d.%m.%Y"), ("mdy", "%m/%d/%Y"), ("dmy", "%d %b %Y")]))
def test_a_day_is_read_rightly_or_not_at_all(day, writing):
    order, pattern = writing
    text = day.strftime(pattern)
    assert parse_date(text, order) == day
    if "b" in pattern or day.day > 12 or day.day == day.month:
        assert parse_date(text) == day
    else:
        with pytest.raises(InputError, match="could be"):
            parse_date(text)


@given(st.text("0129 ./-:+TZmarpé²٣,", max_size=24))
def test_any_text_gives_a_date_or_a_refusal(text):
    try:
        assert isinstance(parse_date(text), date)
    except InputError as error:
        assert "2099-12-31" in str(error)  # noqa: PT017
