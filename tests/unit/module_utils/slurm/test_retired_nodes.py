import os

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.jobs import Job
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.nodes import Node
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.retire import nodes
from tests.support.planning import MANAGED


class Ending:
    """n1 is drained, and its suspended job ends at the fourth look, when `meanwhile` happens too."""

    def __init__(self, meanwhile):
        self.looks, self.meanwhile = 0, meanwhile

    def nodes(self):
        blank = Node(*[None] * len(Node._fields))
        return [blank._replace(name="n1", state="idle", flags=frozenset(["DRAIN"]), reason="retired [slurm_node]")]

    def resume(self, nodes):
        assert not nodes

    def jobs(self):
        self.looks += 1
        if self.looks < 4:
            return [Job(*[""] * len(Job._fields))._replace(id="7", nodes="n1", state="SUSPENDED")]
        self.meanwhile()
        return []


@pytest.mark.parametrize(("other_run", "can_go"), [(False, ["n1"]), (True, [])])
def test_node_is_removed_after_the_wait_unless_another_run_has_had_the_lock(tmp_path, monkeypatch, other_run, can_go):
    def meanwhile():
        if other_run:
            (tmp_path / ".hpcops-lock.json").touch()
            (tmp_path / ".hpcops-lock.json").unlink()

    os.utime(tmp_path, (1, 1))
    monkeypatch.setattr(nodes, "_client", lambda _: Ending(meanwhile))
    drained = nodes.drain(MANAGED._replace(config_dir=str(tmp_path)), ["n1"], 30, check_mode=False)
    assert (drained.newly, drained.can_go) == ([], can_go)
    expected = [True] if other_run else []
    assert ["another run has changed the cluster" in warning for warning in drained.warnings] == expected
