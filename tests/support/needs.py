"""Tests that need something of the machine."""

import os

import pytest


def skip_unless_ci(reason):
    """Skip for a missing prerequisite, except in CI, where a skipped test would pass for a tested one."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{reason}, and CI=true does not allow skipping", pytrace=False)
    pytest.skip(reason)
