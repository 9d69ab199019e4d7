import os
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.period import parse_period, parse_time
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.zone import time_zone

NOW = int(datetime.fromisoformat("2025-04-02T00:30:00+02:00").timestamp())  # a Wednesday, still Tuesday in UTC


def period(since, until=None, zone="Europe/Berlin"):
    with time_zone(zone) as clock:
        return tuple(instant and clock.text(instant) for instant in parse_period(since, until, clock, NOW))


@pytest.mark.parametrize(
    ("since", "until", "start", "end"),
    [
        ("last-month", None, "2025-03-01T00:00:00+01:00", "2025-04-01T00:00:00+02:00"),
        ("Last Month", "this_month", "2025-03-01T00:00:00+01:00", "2025-04-01T00:00:00+02:00"),
        ("2024-12", None, "2024-12-01T00:00:00+01:00", "2025-01-01T00:00:00+01:00"),
        ("last-quarter", None, "2025-01-01T00:00:00+01:00", "2025-04-01T00:00:00+02:00"),
        ("last-year", None, "2024-01-01T00:00:00+01:00", "2025-01-01T00:00:00+01:00"),
        ("last-week", None, "2025-03-24T00:00:00+01:00", "2025-03-31T00:00:00+02:00"),
        ("yesterday", None, "2025-04-01T00:00:00+02:00", "2025-04-02T00:00:00+02:00"),
        ("now-2days", "now", "2025-03-31T00:30:00+02:00", "2025-04-02T00:30:00+02:00"),
        ("2025/3/1", None, "2025-03-01T00:00:00+01:00", None),
        ("2025-03-01 8:00", "2025-03-01T09:00:00Z", "2025-03-01T08:00:00+01:00", "2025-03-01T10:00:00+01:00"),
        (None, "2025-03-01T00:00-05:30", None, "2025-03-01T06:30:00+01:00"),
    ],
)
def test_spellings_of_a_period(since, until, start, end):
    assert period(since, until) == (start, end)


@pytest.mark.parametrize(
    "text", ["03/01/2025", "2025-02-30", "2025-13", "next-month", "2025-03-01T24:00", "2025", "1969-12"]
)
def test_invalid_time_is_refused(text):
    with pytest.raises(InputError, match=f'since is "{text}", which is not a time'):
        period(text)


def test_empty_period_says_that_until_does_not_count():
    with pytest.raises(InputError, match="first moment that does not count"):
        period("2025-03-01", "2025-03-01")


@pytest.mark.parametrize("name", ["Europe/Berlim", "Europe", "zone.tab", "CEST"])
def test_unknown_zone_is_not_taken_for_utc(name):
    with pytest.raises(InputError, match="does not know"):
        period("today", zone=name)


def test_zone_is_restored():
    before = os.environ.get("TZ")
    period("today", zone="Asia/Tokyo")
    assert os.environ.get("TZ") == before


@given(
    st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Havana"]),
    st.sampled_from([1743296400, 1761440400, 1757217600, 1743908400, 1743865200, 1762059600]),
    st.integers(-7200, 7200),
)
def test_agrees_with_zoneinfo_around_changes_of_the_clocks(name, change, seconds):
    instant = change + seconds
    local = datetime.fromtimestamp(instant, ZoneInfo(name))
    with time_zone(name) as zone:
        day, end = zone.day(instant)
        assert parse_time(local.strftime("%FT%T"), zone)[-local.fold] == instant
        assert (zone.text(instant), day) == (local.isoformat(), local.date().isoformat())
    assert end > instant
    assert datetime.fromtimestamp(end - 1, ZoneInfo(name)).date() == local.date()
