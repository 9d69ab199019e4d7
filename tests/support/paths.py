"""Where the project and its test data are."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
REPLAYED_SLURM = ROOT / "tests/mocks/slurm/bin"


def public_sample(name):
    """A capture that others published. These stay outside the project, so the test skips without them."""
    folder = ROOT.parent / "shared/samples/public"
    if not folder.exists():
        pytest.skip("the public captures are not in ../shared/samples/public")
    path = folder / name
    assert path.exists(), f"{folder} has no {name}"
    return path
