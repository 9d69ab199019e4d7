"""The identity that the hosts hold, and the inventory's commit."""

import shutil
import subprocess

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.applied_inventory import Commit, read_applied
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.cluster_identity import (
    ClusterIdentity,
    read_identity,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import Membership
from ansible_collections.hpcops.cluster.plugins.plugin_utils._site.inventory_commit import is_older, last_commit
from ansible_collections.hpcops.cluster.plugins.plugin_utils._site.membership import known_identity
from tests.support.paths import FIXTURES
from tests.support.planning import MANAGED, surveyed

OURS = ClusterIdentity("8d3f0b6a52c94e7f1a60d2b7c3e95f48", "lab", ["head"], ["db"])
STAGING = OURS._replace(id="other", controllers=["test-head"])


def known(**held):
    """Every daemon is stopped, and no host has a slurm.conf."""
    hosts = {
        name: surveyed(MANAGED._replace(name=name), membership=Membership("", [], False, False, identity))
        for name, identity in held.items()
    }
    return known_identity(hosts["head"], hosts)


def test_stored_formats_are_read(tmp_path):
    shutil.copy(FIXTURES / "formats/identity-1.json", tmp_path / ".hpcops-identity.json")
    shutil.copy(FIXTURES / "formats/inventory-commit-1.json", tmp_path / ".hpcops-inventory.json")
    assert read_identity(str(tmp_path)) == OURS
    assert read_applied(str(tmp_path)) == Commit("3b18e512dba79e4c8300dd08aeb37f8e728b8dad", 1798761600)


def test_new_host_joins_and_a_reinstalled_controller_gets_the_identity_from_the_nodes():
    assert known(head=None, n1=None) is None
    assert known(head=OURS, n1=None) == OURS
    assert known(head=None, n1=OURS) == OURS


def test_host_of_a_cluster_with_the_same_name_is_refused():
    with pytest.raises(RefusedError, match="n2 belongs to another cluster: lab, whose controller is test-head"):
        known(head=OURS, n1=OURS, n2=STAGING)


@pytest.mark.parametrize("own", [None, STAGING], ids=["a new host", "a node of the cluster"])
def test_other_controller_is_refused(own):
    with pytest.raises(RefusedError, match=r"controller is test-head, according to .*n1, and the inventory names head"):
        known(head=own, n1=STAGING)


class TestCommit:
    def git(self, folder, *words, day=1):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        env = {"PATH": "/usr/bin:/bin", "GIT_COMMITTER_DATE": f"2027-01-0{day}T12:00:00Z"}
        subprocess.run(["git", "-C", folder, *who, *words], check=True, capture_output=True, env=env)

    def commit(self, folder, text, day):
        (folder / "hosts").write_text(text)
        self.git(folder, "add", "hosts")
        self.git(folder, "commit", "-m", text, day=day)
        return last_commit(str(folder))

    @pytest.fixture
    def folder(self, tmp_path):
        self.git(tmp_path, "init")
        return tmp_path

    def test_inventory_that_git_does_not_manage_has_none(self, folder):
        self.commit(folder, "first", 1)
        (folder / "other").mkdir()
        assert last_commit(str(folder / "other")) is None

    def test_ancestor_is_older_whatever_the_clocks_said(self, folder):
        first, second = self.commit(folder, "first", 5), self.commit(folder, "second", 1)
        assert not is_older(str(folder), second, first)
        self.git(folder, "checkout", first.id)
        assert is_older(str(folder), first, second)

    def test_commit_that_was_never_fetched_or_was_amended_is_compared_by_time(self, folder):
        own = self.commit(folder, "first", 3)
        assert is_older(str(folder), own, Commit("1" * 40, own.time + 60))
        assert not is_older(str(folder), own, Commit("1" * 40, own.time - 60))
