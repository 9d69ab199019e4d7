"""Mistyped variables and a supplied munge key, as Ansible itself hands them over."""

import yaml

from tests.support.planning import declared
from tests.support.run import LOCAL, LOCAL_FILES_ONLY, play, write_inventory

FILES_ONLY = {**LOCAL_FILES_ONLY, "slurm_cluster_name": "lab"}


def test_typos_of_groups_hosts_and_the_command_line_stop_site_yml_with_one_message(tmp_path):
    groups = {"slurm_controller": {"head": {}}, "slurm_compute": {"n1": {}, "n2": {"slurm_node_adr": "10.0.0.2"}}}
    theirs = {"slurm_exporter_token": f"{{{{ lookup('password', '{tmp_path}/token') }}}}"}
    inventory = write_inventory(
        tmp_path, groups, **FILES_ONLY, **declared(), **theirs, slurm_config_dir=tmp_path / "etc"
    )
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/slurm_controller.yml").write_text("slurm_enforce_limit: true\n")
    before = {"hosts": "head", "gather_facts": False, "tasks": [{"debug": {"msg": ""}, "register": "slurm_partition"}]}
    (tmp_path / "own.yml").write_text(yaml.safe_dump([before, {"import_playbook": "hpcops.cluster.site"}]))

    played = play(tmp_path / "own.yml", inventory, "--limit=head,n1", "-e", "slurm_adpot=true", succeeds=False)
    for typo in ("slurm_enforce_limit on head", "slurm_node_adr on n2", "slurm_adpot"):
        assert f"{typo} is not a variable of ours" in played.text
    assert played.text.count("does not read slurm_exporter_token (nearest") == 1
    assert "slurm_partition " not in played.text
    assert not (tmp_path / "etc").exists()
    assert not (tmp_path / "token").exists()


def test_mistyped_rates_give_no_bill(tmp_path):
    inventory = write_inventory(tmp_path, {"slurm_controller": {"head": {}}}, **LOCAL, slurm_rate={"cpu_hour": 1})
    played = play("report.yml", inventory, variables={"report_dir": tmp_path / "out"}, succeeds=False)
    assert "slurm_rate is not a variable of ours, and slurm_rates is not set" in played.text
    assert not (tmp_path / "out").exists()
