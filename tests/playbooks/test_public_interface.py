"""Modules, options, returned keys, role variables and the report's schema can be added to, and never taken away."""

import pytest

from tests.support import interface


@pytest.fixture(scope="module")
def current():
    return interface.declared() | interface.reported()


def test_nothing_that_was_public_is_gone(current):
    assert sorted(interface.recorded() - current) == []


def test_everything_public_is_in_the_snapshot(current):
    assert sorted(current - interface.recorded()) == [], "To release these, run `python -m tests.support.interface`"
