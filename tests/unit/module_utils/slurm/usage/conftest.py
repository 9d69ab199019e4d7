import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Runner
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.client import SlurmClient
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.usage.query import UsageOptions, query_usage
from ansible_collections.hpcops.cluster.plugins.modules.slurm_usage_info import ARGUMENT_SPEC

NOW = 1747742400  # Tuesday 2025-05-20, 12:00 UTC


@pytest.fixture
def usage(tmp_path):
    """slurm_usage_info's result for an export, given as text, bytes or a path."""

    def query(export=None, **options):
        if isinstance(export, (str, bytes)):
            (tmp_path / "export").write_bytes(export.encode() if isinstance(export, str) else export)
            export = tmp_path / "export"
        defaults = {name: ARGUMENT_SPEC[name].get("default") for name in UsageOptions._fields}
        given = UsageOptions(**{**defaults, "timezone": "UTC", "src": export and str(export), **options})
        figures, notes = query_usage(given, SlurmClient(Runner()), NOW)
        return {**figures, "notes": notes}

    return query
