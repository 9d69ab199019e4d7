import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils import _waiting


class Clock:
    def __init__(self):
        self.now, self.pauses = 0.0, []

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.pauses.append(seconds)
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(_waiting, "time", Clock())
    return _waiting.time


def test_condition_that_holds_costs_no_pause(clock):
    assert _waiting.wait_until(lambda: True, 0)
    assert clock.pauses == []


def test_condition_is_tried_last_at_the_deadline(clock):
    assert _waiting.wait_until(lambda: clock.now >= 60, 60, longest_pause=7)
    assert max(clock.pauses) == 7


def test_wait_ends_at_the_deadline(clock):
    assert not _waiting.wait_until(lambda: False, 10)
    assert clock.now == pytest.approx(10)
