"""The role maintenance's loop, with stand-ins for Slurm and systemd. tests/cluster has it on hosts that reboot."""

import subprocess
import sys

from tests.support.captures import node_line
from tests.support.operations import hold_lock
from tests.support.paths import ROOT
from tests.support.run import ansible_env, play, playbook_argv, write_inventory

# Each node is a file that holds its line of `scontrol show nodes`.
SCONTROL = r"""#!/bin/sh
cd "$(dirname "$0")/../nodes"
[ "$1" = update ] || exec cat ./*
node=${2#NodeName=}
reason=$(echo "${4#Reason=}" | tr -d '"')
sed -i 's/+DRAIN//; s/ Reason=.*//' "$node"
[ "$3" = State=UNDRAIN ] || sed -i "s/State=IDLE/&+DRAIN/; s|\$| Reason=$reason [root@1798000000]|" "$node"
"""
SYSTEMCTL = r"""#!/bin/sh
[ "$1" != show ] || printf 'LoadState=loaded\nActiveState=active\n'
"""
PLAYBOOK = """\
- hosts: slurm_compute
  gather_facts: false
  environment: {PATH: "{{ playbook_dir }}/bin:/usr/bin:/bin"}
  roles: [hpcops.cluster.maintenance]
"""


def stand_in_cluster(folder, count):
    for name in ("bin", "nodes"):
        (folder / name).mkdir()
    for name, script in {"scontrol": SCONTROL, "systemctl": SYSTEMCTL, "squeue": "#!/bin/sh\n"}.items():
        (folder / "bin" / name).write_text(script)
        (folder / "bin" / name).chmod(0o755)
    nodes = [f"n{number}" for number in range(1, count + 1)]
    for name in nodes:
        (folder / "nodes" / name).write_text(node_line(name).replace("SlurmdStartTime=1", "SlurmdStartTime=3"))
    (folder / "maintain.yml").write_text(PLAYBOOK)
    return write_inventory(
        folder,
        {"slurm_controller": {"head": {}}, "slurm_compute": {name: {} for name in nodes}},
        ansible_connection="local",
        ansible_python_interpreter=sys.executable,
        slurm_bin_dir=folder / "bin",
        slurm_config_dir=folder,
        maintenance_state_dir=folder / "state",
        maintenance_name="k",
    )


def test_nodes_are_updated_in_turn_past_the_first_loop_until_one_fails(tmp_path):
    inventory = stand_in_cluster(tmp_path, 6)
    log = tmp_path / "log"
    check = f"echo {{{{ inventory_hostname }}}} >> {log}; echo scratch is full; [ $(wc -l < {log}) -lt 5 ]"
    played = play(tmp_path / "maintain.yml", inventory, variables={"maintenance_check_command": check}, succeeds=False)
    assert log.read_text().split() == ["n1", "n2", "n3", "n4", "n5"]
    assert "Not reached, because more nodes failed than maintenance_max_failures allows (0): n6" in played.text
    lines = {path.name: path.read_text() for path in (tmp_path / "nodes").iterdir()}
    assert [name for name, line in lines.items() if "DRAIN" in line] == ["n5"]
    assert "Reason=health check failed: scratch is full [maintenance k]" in lines["n5"]


def test_node_is_not_resumed_while_site_yml_runs(tmp_path):
    inventory = stand_in_cluster(tmp_path, 1)
    # site.yml takes the lock while the node's health check runs.
    lock = hold_lock(tmp_path, "site")
    lock.rename(tmp_path / "staged")
    variables = {"maintenance_check_command": f"mv {tmp_path}/staged {lock}"}
    argv = playbook_argv(tmp_path / "maintain.yml", inventory, variables=variables)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, cwd=ROOT, env=ansible_env(PYTHONUNBUFFERED="1"), text=True, **pipes) as update:
        try:
            assert any("Waiting for another run to finish changing the cluster: ann@" in line for line in update.stdout)
            assert "DRAIN" in (tmp_path / "nodes/n1").read_text()
            assert len(list(tmp_path.glob(".hpcops-lock-maintain-*.json"))) == 1
        finally:
            lock.unlink(missing_ok=True)
        output = update.communicate()[0]
    assert update.returncode == 0, output
    assert "DRAIN" not in (tmp_path / "nodes/n1").read_text()
    assert not list(tmp_path.glob(".hpcops-lock*"))
