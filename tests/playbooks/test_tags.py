"""The tags of site.yml, with nothing managed but the files. cluster/test_site_reservations.py has the accounts."""

import re

import pytest

from tests.support.planning import declared
from tests.support.run import LOCAL_FILES_ONLY, play, write_inventory


@pytest.fixture
def inventory(tmp_path):
    return write_inventory(
        tmp_path,
        {"slurm_controller": {"head": {}}, "slurm_compute": {"n1": declared()}},
        **LOCAL_FILES_ONLY,
        slurm_cluster_name="lab",
        slurm_config_dir=f"{tmp_path}/{{{{ inventory_hostname }}}}",
    )


def test_tags_are_listed(inventory):
    listed = re.findall(r"TASK TAGS: \[(.*)\]", play("site.yml", inventory, "--list-tags").output)
    assert listed == ["accounts, config"]


@pytest.mark.parametrize(
    ("without", "only"), [("--tags=accounts", "--tags=config"), ("--skip-tags=config", "--skip-tags=accounts")]
)
def test_config_reaches_every_included_step_and_accounts_none(inventory, tmp_path, without, only):
    assert play("site.yml", inventory, without).changed == 0
    assert not (tmp_path / "head").exists()
    play("site.yml", inventory, only)
    assert "NodeName=n1 " in (tmp_path / "n1/slurm.conf").read_text()
    assert play("site.yml", inventory).changed == 0
