"""Marks for the tests of this tier."""

import pytest

from tests.cluster.harness.roots import RELEASES

# For behaviour in which neither Slurm nor the packages of its Debian have a part.
on_one_release = pytest.mark.parametrize("release", [max(RELEASES)], indirect=True)
# For harm that only the oldest comes to.
on_oldest_release = pytest.mark.parametrize("release", [min(RELEASES)], indirect=True)
