import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Runner
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change import node_checks
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.compare import parse_old_set
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.managed_file import PARSED_FILES
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.options import HostOptions


@pytest.mark.parametrize(
    ("setting", "file", "is_tried"),
    [
        ("JobContainerType=job_container/tmpfs", "job_container.conf", True),
        ("NamespaceType=namespace/tmpfs", "job_container.conf", True),
        ("NamespaceType=namespace/linux", "namespace.yaml", True),
        ("NamespaceType=namespace/linux", "topology.conf", False),
    ],
)
def test_a_configless_node_tries_the_namespace_plugin_whose_file_it_has(tmp_path, monkeypatch, setting, file, is_tried):
    tried = {}
    monkeypatch.setattr(node_checks, "missing_on_node", lambda *_: [])
    monkeypatch.setattr(node_checks, "rejection_by_slurmd", lambda _, __, ___, settings, ____: tried.update(settings))
    host = HostOptions("n1", ["compute"], str(tmp_path), None, 5, True, False, True, True)
    files = {"slurm.conf": f"ClusterName=lab\nSlurmctldHost=head\n{setting}\nNodeName=n1 CPUs=1\n", file: "x\n"}

    node_checks.slurmd_refusals(Runner(), host, parse_old_set(str(tmp_path), files), files, dict.fromkeys(PARSED_FILES))

    assert "clustername" in tried
    assert (setting.partition("=")[0].lower() in tried) == is_tried
