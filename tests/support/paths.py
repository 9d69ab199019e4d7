"""Where the project and its test data are."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"


def public_sample(name):
    """A capture that others published. These stay outside the project, so the test skips without them."""
    path = ROOT.parent / "shared/samples/public" / name
    if not path.exists():
        pytest.skip(f"the public capture {name} is not in ../shared/samples/public")
    return path
