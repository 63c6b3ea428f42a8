import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from magcat import MagcatError
from magcat.times import duration_ns, to_ns


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2003", "2003-01-01"),
        ("2003-08", "2003-08-01"),
        ("2003-213", "2003-08-01"),
        ("2003/8/1 9:05", "2003-08-01 09:05"),
        ("20030801", "2003-08-01"),
        ("2003-08-01/12:00:00", "2003-08-01 12:00"),
        ("2003-08-01t12:00:00.123456789z", "2003-08-01 12:00:00.123456789"),
        ("2003-08-01 12:00:00,123456789", "2003-08-01 12:00:00.123456789"),
        ("2003-08-31 24:00", "2003-09-01"),
        ("20030801T1230", "2003-08-01 12:30"),
        ("2003-08-01 12:00+02:00", "2003-08-01 10:00"),
        (" 2003-08-01 12:00 UTC", "2003-08-01 12:00"),
    ],
)
def test_times_as_people_type_them(typed, meant):
    assert to_ns(typed) == pd.Timestamp(meant).value


@pytest.mark.parametrize(
    "typed",
    [
        *("01/02/2003", "2003-366", "2003.5", "2003-02-30", "now", ""),
        *("2003 08", "2003-08 12", "2003080112000", "2003-08-01+02:00"),
    ],
)
def test_what_is_not_surely_a_time_is_refused(typed):
    with pytest.raises(MagcatError, match="not a time"):
        to_ns(typed)


@pytest.mark.parametrize("typed", ["30min", "1.5 h", "2 days", "0.1s", "30ms"])
def test_durations(typed):
    assert duration_ns(typed) == pd.Timedelta(typed).value


@pytest.mark.parametrize("typed", ["30", "-1h", "1 month"])
def test_a_duration_needs_a_fixed_unit(typed):
    with pytest.raises(MagcatError, match="not a duration"):
        duration_ns(typed)


def test_a_month_as_pandas_spells_it_is_not_taken_for_a_minute():
    with pytest.raises(MagcatError, match="months or minutes"):
        duration_ns("1M")


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [
        ("2003-02-30", "2003-02-28"),
        ("2004-02-30 12:00", "2004-02-29 12:00"),
        ("2003-366", "2003-365"),
        ("2003-13", "2003-12"),
        ("2003-31-08", "2003-08-31"),
        ("31.08.2003", "2003-08-31"),
        ("01/08/2003", "2003-08-01 or 2003-01-08"),
        ("1 August 2003", "2003-08-01"),
        ("Oct 2003", "2003-10"),
        ("2OO3-08-01", "2003-08-01"),
        ("2003-08-01 12:60", "2003-08-01 12:59"),
        ("31.08.2003 24:00", "2003-09-01"),
    ],
)
def test_a_mistyped_time_gets_the_nearest_valid_one(typed, nearest):
    with pytest.raises(MagcatError, match=rf"did you mean {nearest}\?$"):
        to_ns(typed)


@given(st.text("0123456789-/.: TO", max_size=20) | st.from_regex(r"(0001|2003)(-[0-9]{1,3}){1,2}"))
def test_what_is_suggested_is_a_time(typed):
    try:
        to_ns(typed)
    except MagcatError as error:
        for suggestion in re.findall(r"(?:mean|or) ([0-9][-0-9 :]*[0-9])", str(error)):
            to_ns(suggestion)
