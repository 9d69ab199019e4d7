import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import parse_release
from tests.support.lab import Lab


@pytest.fixture(params=["22.05", "24.11"])
def lab(request, tmp_path, monkeypatch):
    # Waiting for the disk would be most of the time.
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    return Lab(tmp_path, parse_release(request.param))
