"""Tests playbooks/import.yml on files only. tests/cluster/test_adoption.py tests it with a real Slurm."""

import json
import shutil
import subprocess

import pytest
import yaml

from tests.support.adopting import lay_out
from tests.support.paths import FIXTURES
from tests.support.run import BIN, LOCAL, ansible_env, play, write_inventory

SMALL = "ClusterName=lab\nSlurmctldHost=head\nNodeName=n[08-10] CPUs=4 Gres=gpu:1\nPartitionName=all Nodes=ALL\n"


def etc_with(folder, **files):
    folder.mkdir()
    for name, text in files.items():
        (folder / f"{name}.conf").write_text(text)
    return folder


def run_import(tmp_path, etc, *options, groups=None, succeeds=True, **variables):
    inventory = write_inventory(tmp_path, groups or {"slurm_controller": {"head": {}}}, **LOCAL, slurm_config_dir=etc)
    variables = {"import_dir": tmp_path / "imported", **variables}
    return play("hpcops.cluster.import", inventory, *options, variables=variables, succeeds=succeeds)


def test_text_stays_text_and_no_password_is_written(tmp_path):
    etc = shutil.copytree(FIXTURES / "adopt", tmp_path / "etc")
    with (etc / "slurm.conf").open("a") as file:
        file.write("JobCompPass=hunter2\n")
    played = run_import(tmp_path, etc, "--diff", "-v")
    assert "Define vault_slurm_jobcomppass in Ansible Vault" in played.text
    assert "hunter2" not in played.output + (tmp_path / "imported/group_vars/all/slurm.yml").read_text()

    dump = {"dest": str(tmp_path / "seen.json"), "content": "{{ [slurm_config, slurm_partitions] | to_json }}"}
    playbook = tmp_path / "dump.yml"
    playbook.write_text(yaml.safe_dump([{"hosts": "head", "gather_facts": False, "tasks": [{"copy": dump}]}]))
    play(playbook, tmp_path / "imported", variables={**LOCAL, "vault_slurm_jobcomppass": "from the vault"})
    config, partitions = json.loads((tmp_path / "seen.json").read_text())
    assert config["RebootProgram"] == "/bin/true {{7*7}}#a\\b{%x%}"
    assert config["DownNodes"] == ['c10 State=DRAIN Reason="fan \\#3 is {{ stuck }}"']
    assert config["JobCompPass"] == "from the vault"
    assert (config["KillWait"], config["EnforcePartLimits"], config["PriorityMaxAge"]) == ("010", "NO", "24:00:00")
    assert [partition["MaxTime"] for partition in partitions] == ["24:00:00", "30", "24:00:00", "INFINITE"]


def test_edited_file_is_replaced_only_with_import_overwrite(tmp_path):
    etc = etc_with(tmp_path / "etc", slurm=SMALL)
    variables = tmp_path / "imported/group_vars/all/slurm.yml"
    assert run_import(tmp_path, etc, "--check").changed
    assert not (tmp_path / "imported").exists()
    run_import(tmp_path, etc)
    (etc / "slurm.conf").write_text(SMALL + "KillWait=61\n")
    assert run_import(tmp_path, etc).changed == 1
    assert "KillWait: 61" in variables.read_text()

    edited = variables.read_text().replace("KillWait: 61", "KillWait: 62")
    variables.write_text(edited)
    assert "set import_overwrite=true" in run_import(tmp_path, etc, succeeds=False).text
    assert variables.read_text() == edited
    run_import(tmp_path, etc, import_overwrite=True)
    assert "KillWait: 61" in variables.read_text()
    assert [copy.read_text() for copy in variables.parent.glob("*~")] == [edited]


def test_one_host_on_the_command_line_gives_the_whole_inventory(tmp_path):
    lines = "SlurmctldHost=spare(10.0.0.2)\nNodeName=big NodeHostname=mem1\nNodeName=aws[1-9] State=CLOUD\n"
    etc = etc_with(tmp_path / "etc", slurm=SMALL + lines)
    variables = {**LOCAL, "slurm_config_dir": etc, "import_dir": tmp_path / "imported"}
    play("playbooks/import.yml", "head.example.org,", variables=variables)
    argv = [BIN / "ansible-inventory", "-i", tmp_path / "imported", "--list"]
    listed = json.loads(subprocess.run(argv, env=ansible_env(), stdout=subprocess.PIPE, check=True).stdout)
    assert listed["slurm_controller"]["hosts"] == ["head.example.org", "spare"]
    assert sorted(listed["slurm_compute"]["hosts"]) == ["big", "n08", "n09", "n10"]
    assert listed["_meta"]["hostvars"]["big"]["ansible_host"] == "mem1"


def test_node_that_is_off_is_named_and_the_others_are_imported(tmp_path):
    off = {"ansible_connection": "ssh", "ansible_ssh_executable": tmp_path / "ssh"}
    lay_out(tmp_path, {"ssh": ("#!/bin/sh\nexit 255\n", 0o755)})
    groups = {"slurm_controller": {"head": {}}, "slurm_compute": {"n08": {}, "n09": off, "n10": {}}}
    played = run_import(tmp_path, etc_with(tmp_path / "etc", slurm=SMALL), groups=groups)
    assert "The files of n09 were not read." in played.text
    assert (tmp_path / "imported/group_vars/all/slurm.yml").exists()


def test_node_whose_files_cannot_be_read_stops_the_import(tmp_path):
    broken = {"ansible_python_interpreter": "/bin/false"}
    groups = {"slurm_controller": {"head": {}}, "slurm_compute": {"n08": {}, "n09": broken}}
    run_import(tmp_path, etc_with(tmp_path / "etc", slurm=SMALL), groups=groups, succeeds=False)
    assert not (tmp_path / "imported").exists()


def test_files_that_differ_between_hosts_are_imported(tmp_path):
    etc = etc_with(
        tmp_path / "etc",
        slurm=SMALL,
        cgroup="ConstrainCores=yes\n",
        slurmdbd="dbdhost=head\nStoragePass=hunter2\nPurgeJobAfter=12months\n",
    )
    usual = etc_with(tmp_path / "usual", gres="Name=gpu File=/dev/nvidia0\n", cgroup="ConstrainCores=yes\n")
    odd = etc_with(tmp_path / "odd", gres="Name=gpu File=/dev/nvidia3\n", cgroup="ConstrainCores=no\n")
    nodes = {name: {"slurm_config_dir": own} for name, own in {"n08": usual, "n09": usual, "n10": odd}.items()}
    groups = {"slurm_controller": {"head": {}}, "slurm_database": {"head": {}}, "slurm_compute": {**nodes, "n11": {}}}
    played = run_import(tmp_path, etc, "-v", groups=groups, import_slurmdbd=True, ansible_become=False)
    text = (tmp_path / "imported/group_vars/all/slurm.yml").read_text()
    variables = yaml.safe_load(text)
    assert variables["slurm_gres_config"] == [
        {"NodeName": "n[08-09]", "Name": "gpu", "File": "/dev/nvidia0"},
        {"NodeName": "n10", "Name": "gpu", "File": "/dev/nvidia3"},
    ]
    assert "slurm_cgroup_config" not in variables
    assert "The cgroup.conf of n10 is not the controller's" in played.text
    assert "slurm.conf has no node n11" in played.text
    assert variables["slurmdbd_config"]["PurgeJobAfter"] == "12months"
    assert variables["slurmdbd_config"]["LogFile"] is None
    assert "hunter2" not in text + played.output
    assert not (tmp_path / "imported/hosts.yml").exists()


@pytest.mark.parametrize("name", ["group_vars/all.yml", "hosts.yml"])
def test_inventory_of_the_user_is_neither_hidden_nor_replaced(tmp_path, name):
    own = tmp_path / "imported" / name
    own.parent.mkdir(parents=True)
    own.write_text("mine: {}\n")
    assert str(own) in run_import(tmp_path, etc_with(tmp_path / "etc", slurm=SMALL), succeeds=False).text
    assert [path for path in (tmp_path / "imported").rglob("*") if path.is_file()] == [own]
    assert own.read_text() == "mine: {}\n"


def test_node_without_gres_does_not_get_the_controllers_devices(tmp_path):
    files = {"slurm": SMALL + "GresTypes=gpu\nNodeName=c1 CPUs=4\n", "gres": "Name=gpu File=/dev/nvidia0\n"}
    etc, own = etc_with(tmp_path / "etc", **files), etc_with(tmp_path / "c1", slurm=files["slurm"])
    groups = {"slurm_controller": {"head": {}}, "slurm_compute": {"c1": {"slurm_config_dir": own}}}
    run_import(tmp_path, etc, groups=groups, import_dir=tmp_path)
    only_files = {"slurm_adopt": True, "slurm_manage_packages": False, "slurm_manage_services": False}
    assert "Action: nothing" in play("site.yml", tmp_path / "inventory.yml", variables=only_files).text
    assert (own / "gres.conf").read_text().splitlines()[-1] == "NodeName=n[08-10] Name=gpu File=/dev/nvidia0"


def test_whole_site_is_described_and_adopted_as_it_is(tmp_path):
    conf = SMALL.replace(" Gres=gpu:1", "") + f"Include more.conf\nJobSubmitPlugins=lua\nProlog={tmp_path}/bin/pro*\n"
    tree = "# Ours\nswitchname=a Nodes=n[08-09]\nSwitchName=b Nodes=n10\nSwitchName=top Switches=a,b\n"
    odd = "{{ 7*7 }} {%x%} ${#a} {{{\\n\n\n"
    common = {"slurm.conf": conf, "more.conf": "TopologyPlugin=topology/tree\n", "topology.conf": tree}
    node = {**common, "{{ 7*7 }}": odd, "lib/x.so": b"\x7fELF\0\xff\r\n", "rack": odd}
    own = {
        "head": {**common, "job_submit.lua": "-- {{ x }}\n", "db.sh": "PASSWORD=hunter2\n", "slurm.conf.bak": conf},
        "n08": node,
        "n09": node,
        "n10": {**node, "rack": '["r2"]\n'},
    }
    for host, files in own.items():
        lay_out(tmp_path / host, files)
    lay_out(tmp_path / "bin", {"prolog": (f"#!/bin/sh\ntouch {tmp_path}/ran\n", 0o755)})
    hosts = {host: {"slurm_config_dir": tmp_path / host} for host in own}
    (folder := tmp_path / "inventory").mkdir()
    write_inventory(folder, {"slurm_controller": {"head": hosts.pop("head")}, "slurm_compute": hosts}, **LOCAL)

    def on_hosts():
        laid_out = ("slurm.conf", "topology.conf")
        paths = [tmp_path / host / name for host in own for name in own[host] if name not in laid_out]
        return {path: (path.read_bytes(), path.stat()[:6]) for path in [*paths, tmp_path / "bin/prolog"]}

    before = on_hosts()
    played = play("playbooks/import.yml", folder, "--diff", "-vvv", variables={"import_dir": folder})
    assert "Not imported: db.sh on head: line 1 seems to hold a password." in played.text
    assert "hunter2" not in played.output + str([path.read_bytes() for path in folder.rglob("*") if path.is_file()])
    assert yaml.safe_load((folder / "host_vars/n10/slurm_topology.yml").read_text()) == {"slurm_switch": "top/b"}

    only_files = {"slurm_adopt": True, "slurm_manage_packages": False, "slurm_manage_services": False}
    adopted = play("site.yml", folder, variables=only_files)
    assert "Action: nothing" in adopted.text
    assert "Unable to parse" not in adopted.text
    assert on_hosts() == before

    # The inventory alone restores each file.
    described = {path: (text, status[0]) for path, (text, status) in before.items()}
    for path in [path for path in described if path.name in ("db.sh", "slurm.conf.bak", "more.conf")]:
        del described[path]
    for path in described:
        path.unlink()
    play("site.yml", folder, variables=only_files)
    assert {path: (path.read_bytes(), path.stat().st_mode) for path in described} == described
    assert not (tmp_path / "head/rack").exists()
    assert not (tmp_path / "ran").exists()
