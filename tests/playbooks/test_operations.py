"""Each playbook that writes asks the table of operations, and agrees with the others on which hosts are the cluster."""

import shutil

import pytest
import yaml

from tests.support import collection
from tests.support.operations import hold_lock
from tests.support.paths import FIXTURES
from tests.support.planning import declared
from tests.support.run import LOCAL, LOCAL_FILES_ONLY, play, write_inventory

ARGUMENTS = {
    "site": ["hpcops.cluster.site"],
    "accounts": ["hpcops.cluster.site", "--tags=accounts"],
    "budget": ["hpcops.cluster.budget", "-e", "budget_account=physics budget_amount=10"],
    "backup": ["hpcops.cluster.backup"],
    "restore": ["hpcops.cluster.restore", "-e", "restore_confirm=lab"],
    "upgrade": ["hpcops.cluster.upgrade", "-e", "upgrade_version=26.05"],
    "maintain": ["hpcops.cluster.maintain", "-e", "maintenance_name=kernel maintenance_reboot=true"],
    "drain": ["hpcops.cluster.drain", "-e", "drain_nodes=n1 drain_reason=fan"],
    "resume": ["hpcops.cluster.drain", "-e", "drain_nodes=n1 drain_state=resumed"],
    "close": ["hpcops.cluster.close", "-e", "close_period=last-month"],
}


def refusal(operation, folder, controllers=None):
    """The text of a run that must fail and write nothing."""
    inventory = write_inventory(
        folder,
        {"slurm_controller": controllers or {"head": {}}, "slurm_compute": {"n1": declared()}},
        **LOCAL,
        ansible_become=False,
        slurm_cluster_name="lab",
        slurm_config_dir=folder,
        slurm_rates={"cpu_hour": 1},
        slurm_usage_store=folder / "store",
        backup_dir=folder / "backups",
        maintenance_state_dir=folder / "state",
    )
    before = {path: path.read_bytes() for path in folder.iterdir()}
    playbook, *options = ARGUMENTS[operation]
    played = play(playbook, inventory, *options, succeeds=False)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    return played.text


@pytest.mark.parametrize("operation", ARGUMENTS)
def test_every_playbook_is_refused_while_a_restore_runs(tmp_path, operation):
    hold_lock(tmp_path, "restore")
    text = refusal(operation, tmp_path)
    assert "Another run is changing this cluster: ann@admin, process 7, since " in text
    assert "It runs restore.yml." in text


@pytest.mark.parametrize("operation", ["site", "accounts", "backup", "restore"])
def test_unfinished_upgrade_refuses_the_playbook(tmp_path, operation):
    shutil.copy(FIXTURES / "formats/interrupted-upgrade-1/progress.json", tmp_path / ".hpcops-upgrade.json")
    assert "is not finished. Run upgrade.yml with upgrade_version=24.11.99 first." in refusal(operation, tmp_path)


def test_interrupted_change_refuses_an_upgrade(tmp_path):
    shutil.copy(FIXTURES / "formats/change-2.json", tmp_path / ".hpcops-change.json")
    assert "A run of site.yml was interrupted." in refusal("upgrade", tmp_path)


@pytest.mark.parametrize("operation", ["site", "upgrade"])
def test_controller_with_another_cluster_name_is_not_made_a_backup(tmp_path, operation):
    text = refusal(operation, tmp_path, {"head": {}, "other1": {"slurm_cluster_name": "physics"}})
    assert "several clusters: slurm_cluster_name is lab on head, and physics on other1." in text


def files_only(folder, controllers, **variables):
    groups = {"slurm_controller": {name: {} for name in controllers}, "slurm_compute": {"n1": declared()}}
    config_dir = f"{folder}/{{{{ inventory_hostname }}}}"
    return write_inventory(folder, groups, **LOCAL_FILES_ONLY, slurm_config_dir=config_dir, **variables)


def test_primary_controller_of_another_cluster_is_not_made_a_backup(tmp_path):
    play("site.yml", files_only(tmp_path, ["other1"], slurm_cluster_name="physics"), "--limit=other1")
    before = (tmp_path / "other1/slurm.conf").read_text()
    both = files_only(tmp_path, ["head", "other1"], slurm_cluster_name="lab")
    assert "ClusterName is lab on head, and physics on other1." in play("site.yml", both, succeeds=False).text
    assert (tmp_path / "other1/slurm.conf").read_text() == before
    assert not (tmp_path / "head").exists()


def test_controllers_of_one_cluster_may_swap_places(tmp_path):
    for controllers in (["head1", "head2"], ["head2", "head1"]):
        play("site.yml", files_only(tmp_path, controllers, slurm_cluster_name="lab"))
    assert "SlurmctldHost=head2\nSlurmctldHost=head1\n" in (tmp_path / "head1/slurm.conf").read_text()


def test_users_strategy_does_not_reach_our_plays(tmp_path):
    play("site.yml", files_only(tmp_path, ["head"], slurm_cluster_name="lab"), env={"ANSIBLE_STRATEGY": "free"})
    assert "NodeName=n1 " in (tmp_path / "n1/slurm.conf").read_text()
    strategies = {
        entry.get("strategy") for path in collection.playbooks() for entry in yaml.safe_load(path.read_text())
    }
    assert strategies == {"linear"}
