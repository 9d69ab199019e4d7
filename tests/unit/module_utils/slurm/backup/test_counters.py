from datetime import datetime

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup import counters
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.times import duration_seconds
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.zone import time_zone

ANN, BOB = ("physics", "ann"), ("physics", "bob")


@pytest.mark.parametrize(
    ("half_life", "period", "budget", "start"),
    [
        ("00:00:00", "NONE", None, "2025-02-08T13:00Z"),
        ("00:00:00", "NONE", "2024-06-01T00:00Z", "2024-06-01T00:00Z"),
        ("00:00:00", "YEARLY", "2024-06-01T00:00Z", "2025-01-01T00:00Z"),
        ("00:00:00", "MONTHLY", None, "2025-03-01T00:00Z"),
        ("7-00:00:00", "NONE", "2024-06-01T00:00Z", "2025-03-03T13:00Z"),
        ("7-00:00:00", "NOW", None, "2025-03-10T13:00Z"),
    ],
)
def test_usage_from_before_a_reset_or_a_half_life_is_not_expected(half_life, period, budget, start):
    def instant(text):
        return text and int(datetime.fromisoformat(text).timestamp())

    with time_zone("UTC"):
        found = counters.window_start(
            instant("2025-03-10T12:30Z"), duration_seconds(half_life), period, instant(budget)
        )
    assert found == instant(start)


@pytest.mark.parametrize(
    ("counted", "recorded", "left", "is_far_below"),
    [
        ({ANN: 100}, {ANN: 6000}, 1, True),
        ({ANN: 1000}, {ANN: 6000}, 0.5, False),  # decay
        ({ANN: 0}, {ANN: 6000}, 0, False),  # a QOS that is free
        ({ANN: 100}, {ANN: 100, BOB: 6000}, 1, False),  # a user who was removed
        ({ANN: 6000}, {ANN: 100}, 1, False),  # a purge
        ({ANN: 0}, {ANN: 59}, 1, False),
    ],
)
def test_only_a_large_and_unexplained_lack_counts(counted, recorded, left, is_far_below):
    assert counters.compare(counted, recorded, 0, left).is_far_below is is_far_below
