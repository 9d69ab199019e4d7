"""site.yml with nothing managed but the files."""

import subprocess
import sys

import pytest

from tests.support.extending import Copy
from tests.support.planning import declared
from tests.support.run import BIN, LOCAL_FILES_ONLY, ansible_env, play, write_inventory

# Nothing listens on this port of the loopback address.
OFF = {"ansible_connection": "ssh", "ansible_host": "127.0.0.1", "ansible_port": 1}


@pytest.fixture
def inventory(tmp_path):
    def write(compute, **variables):
        return write_inventory(
            tmp_path,
            {"slurm_controller": {"head": variables.pop("head", {})}, "slurm_compute": compute},
            **LOCAL_FILES_ONLY,
            slurm_cluster_name="lab",
            slurm_config_dir=f"{tmp_path}/{{{{ inventory_hostname }}}}",
            **variables,
        )

    return write


def test_node_that_is_off_or_left_out_is_never_dropped(inventory, tmp_path):
    head = {"slurm_config": {"KillWait": 7}}
    first = play("site.yml", inventory({"n1": {}, "far1": {**declared(), **OFF}}, head=head))
    text = (tmp_path / "head/slurm.conf").read_text()
    assert "NodeName=far1 CPUs=16" in text
    assert "NodeName=n1 " in text
    assert (tmp_path / "n1/slurm.conf").read_text() == text
    assert "Left with an older configuration, until a run reaches them: far1." in first.text
    assert "Action: start all daemons. Why: this is the first configuration." in first.text
    assert "plugin load" not in first.text

    later = inventory({"n1": OFF, "far1": declared()}, head=head)
    assert play("site.yml", later, "--limit=head,n1").changed == 0
    play("site.yml", later, "--limit=far1")
    assert (tmp_path / "far1/slurm.conf").read_text() == text


def test_node_that_goes_off_during_the_run_is_named(inventory, tmp_path):
    ssh = tmp_path / "ssh"
    # It runs the survey on this machine, and is then gone.
    ssh.write_text(f'#!/bin/sh\nmkdir {tmp_path}/used || exit 255\nfor last; do :; done\nexec sh -c "$last"\n')
    ssh.chmod(0o755)
    played = play("site.yml", inventory({"n1": {}, "n2": {**OFF, "ansible_ssh_executable": ssh}}))
    assert "NodeName=n[1-2] " in (tmp_path / "n1/slurm.conf").read_text()
    assert "Left with an older configuration, until a run reaches them: n2." in played.text


def test_template_in_a_groups_hardware_is_rendered_for_each_host(inventory, tmp_path):
    shared = {**declared(cores_per_socket="{{ cores }}"), "head": {"cores": 1}}
    play("site.yml", inventory({"n1": {"cores": 4}, "n2": {"cores": 6}}, **shared), "--limit=head")
    text = (tmp_path / "head/slurm.conf").read_text()
    assert "NodeName=n1 CPUs=8 " in text
    assert "NodeName=n2 CPUs=12 " in text
    missing = inventory({"n1": {"cores": 4}, "n2": {}}, **shared)
    refused = play("site.yml", missing, "--limit=head", succeeds=False).text
    # ansible-core 2.16 leaves such a template as it is.
    assert "'cores' is undefined" in refused or "slurm_hardware of n2: cores_per_socket is ''{{ cores }}''" in refused


def test_refusal_comes_before_any_file(inventory, tmp_path):
    played = play("site.yml", inventory({"n1": declared(), "n2": OFF}), succeeds=False)
    assert "No hardware is known for n2" in played.text
    assert [path.name for path in tmp_path.iterdir()] == ["inventory.yml"]


def test_controller_that_is_off_fails_the_run(inventory, tmp_path):
    played = play("site.yml", inventory({"n1": declared()}, head=OFF), succeeds=False)
    assert "connect to host 127.0.0.1 port 1: Connection refused" in played.text
    assert "head cannot be reached." in played.text
    assert [path.name for path in tmp_path.iterdir()] == ["inventory.yml"]


def test_foreign_file_is_replaced_only_when_adopted_and_a_copy_is_kept(inventory, tmp_path):
    theirs = "ClusterName=lab\nFastSchedule=1\nJobCompPass=hunter2\n"
    (tmp_path / "head").mkdir()
    (tmp_path / "head/slurm.conf").write_text(theirs)
    path = inventory({"n1": declared()})
    assert "set slurm_adopt to true" in play("site.yml", path, succeeds=False).text
    assert (tmp_path / "head/slurm.conf").read_text() == theirs
    assert not (tmp_path / "n1").exists()
    assert "hunter2" not in play("site.yml", path, "--diff", "-e", "slurm_adopt=true").output
    assert (tmp_path / "head/slurm.conf.before-hpcops").read_text() == theirs


def test_setting_that_the_release_removed_is_named_with_its_replacement(inventory):
    path = inventory({"n1": declared()}, slurm_version=24.11, slurm_config={"SelectType": "select/cons_res"})
    assert "Use select/cons_tres" in play("site.yml", path, succeeds=False).text


def test_gpu_cluster_example(tmp_path):
    variables = {**LOCAL_FILES_ONLY, "slurm_config_dir": tmp_path}
    play("site.yml", "examples/gpu-cluster/inventory.yml", "--limit=head1", variables=variables)
    text = (tmp_path / "slurm.conf").read_text()
    assert "SlurmctldHost=head1\nSlurmctldHost=head2\n" in text
    assert "RealMemory=1014616 Gres=gpu:h100:8 Features=ib Weight=10\n" in text
    assert "PartitionName=gpu Nodes=gpu[01-08] MaxTime=48:00:00 QOS=gpu TRESBillingWeights=" in text


def test_example_of_a_whole_site_plans_for_all_its_nodes(tmp_path):
    variables = {**LOCAL_FILES_ONLY, "slurm_config_dir": tmp_path}
    play("site.yml", "examples/gpu-site/inventory.yml", "--limit=head1", variables=variables)
    assert "SwitchName=leaf2 Nodes=gpu[09-16]\n" in (tmp_path / "topology.conf").read_text()


def test_new_managed_file_is_one_file_and_one_line(inventory, tmp_path):
    copy = Copy(tmp_path / "copy")
    copy.add_managed_file()
    played = play(copy.site, inventory({"n1": declared(), "n2": declared()}), "--diff", env=copy.env)
    assert "+echo lab has 2 nodes" in played.output
    assert subprocess.check_output([tmp_path / "n2/scripts/greeting"], text=True) == "lab has 2 nodes\n"
    assert not (tmp_path / "head/scripts").exists()
    # It has no header, and is still known to be ours.
    play(copy.site, inventory({"n1": declared()}), env=copy.env)
    assert "lab has 1 nodes" in (tmp_path / "n1/scripts/greeting").read_text()


def test_node_that_is_right_runs_one_module(inventory, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho >> {tmp_path}/calls\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    path = inventory({"n1": {"ansible_python_interpreter": python}})
    play("site.yml", path)
    assert (tmp_path / "calls").read_text() == "\n" * 2
    assert play("site.yml", path).changed == 0
    assert (tmp_path / "calls").read_text() == "\n" * 3


def test_variables_may_be_vaulted_omitted_or_set_for_the_play(inventory, tmp_path):
    """The roles run as in a site's own playbook, with the hardware discovered in a play before."""
    (tmp_path / "password").write_text("open\n")
    option = f"--vault-password-file={tmp_path}/password"
    argv = [BIN / "ansible-vault", "encrypt_string", option, "--name=secret", "hunter2"]
    (tmp_path / "group_vars").mkdir()
    vaulted = subprocess.run(argv, env=ansible_env(), stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout
    (tmp_path / "group_vars/all.yml").write_bytes(vaulted)
    config = {"JobCompPass": "{{ secret }}", "KillWait": "{{ unset | default(omit) }}", "MinJobAge": "{{ age }}"}
    (tmp_path / "own.yml").write_text(
        "- {hosts: slurm_compute, gather_facts: false, roles: [hpcops.cluster.hardware]}\n"
        "- {hosts: all, gather_facts: false, vars: {age: 9}, roles: [hpcops.cluster.slurm], post_tasks: [debug: ]}\n"
    )
    path = inventory({"n1": {}}, slurm_config=config)
    play(tmp_path / "own.yml", path, option)
    text = (tmp_path / "n1/slurm.conf").read_text()
    assert "\nJobCompPass=hunter2\nMinJobAge=9\n" in text
    assert "\nNodeName=n1 CPUs=" in text
    assert "ok: [n1]" in play(tmp_path / "own.yml", path, option).output.partition("TASK [debug]")[2]
