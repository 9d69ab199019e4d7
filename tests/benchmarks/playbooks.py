"""The playbooks that have no benchmark of their own, on a cluster of 3 hosts and on one of 200.

The small cluster is three whole hosts with systemd and SSH: a controller with slurmdbd, and two nodes. The large one
adds 197 nodes that are SSH connections to the second node. Each has its own folder for Slurm's files, and no daemon.
A playbook that needs only the controller should take no longer on the large cluster. One that visits the nodes may
take one `ansible -m ping` of them longer for each visit. That sum is the floor. Each time is from a single run.
"""

import subprocess
import sys
from functools import partial

from tests.benchmarks.timing import Row, medians
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.roots import RELEASES
from tests.cluster.harness.site import Site
from tests.support.planning import hardware
from tests.support.run import BIN, ansible_env, play, write_inventory

WHOLE_HOSTS = ["ctl1", "n1", "n2"]
# sshd allows ten sessions on one connection.
FORKS = "--forks=8"
ON_THE_CONTROLLER = {
    "site.yml --tags accounts": "",
    "budget.yml": "budget_account=physics budget_amount=100",
    "drain.yml": "drain_nodes=n1 drain_state=resumed",
    "close.yml": "close_period=last-month",
    "report.yml": "report_dir={folder}/report",
    "backup.yml": "",
}
ON_ALL_HOSTS = {
    "site.yml": "",
    "restore.yml --check": "restore_confirm=lab",
    "restore.yml": "restore_confirm=lab",
    "maintain.yml --check": "maintenance_name=kernel maintenance_check_command=true",
    "import.yml": "import_dir={folder}/imported import_overwrite=true",
}


def measure():
    with Hosts(max(RELEASES), WHOLE_HOSTS, preinstalled=True) as hosts:
        (small, _), (large, ping) = (_timed(hosts, count) for count in (len(WHOLE_HOSTS), 200))
    for command, seconds in large.items():
        floor = ("the same on 3 hosts", small[command])
        if command in ON_ALL_HOSTS:
            # A restore asks the nodes for their jobs again, once the controller has stopped.
            visits = 2 if command == "restore.yml" else 1
            floor = ("the same on 3 hosts, and a ping for each visit", small[command] + visits * ping)
        yield Row(f"`{command}`, 200 hosts", seconds, *floor, 1.5, f"{small[command]:.1f} s on 3 hosts")


def _timed(hosts, count):
    inventory = _inventory(hosts, count)
    play("site.yml", inventory, FORKS)

    def run(command, variables):
        name, *options = command.split()
        play(f"playbooks/{name}", inventory, FORKS, *options, "-e", variables.format(folder=hosts.base) or "{}")

    def ping():
        argv = [BIN / "ansible", "-i", inventory, "--become", FORKS, "-m", "ping", "all"]
        subprocess.run(argv, env=ansible_env(), stdin=subprocess.DEVNULL, capture_output=True, check=True)

    seconds = {}
    for command, variables in {**ON_THE_CONTROLLER, **ON_ALL_HOSTS}.items():
        (seconds[command],) = medians(partial(run, command, variables), runs=1)
        print(f"{count} hosts, {command}: {seconds[command]:.1f} s", file=sys.stderr)
    return seconds, medians(ping, runs=1)[0]


def _inventory(hosts, count):
    site = Site(
        hosts,
        {"slurm_controller": ["ctl1"]},
        slurm_config={"SlurmdParameters": "config_overrides"},
        slurm_hardware=hardware(),
        slurm_accounts=[{"name": "physics", "users": ["admin"], "budget": 100}],
        slurm_rates={"cpu_hour": 0.02},
        slurm_enforce_limits=True,
        slurm_partitions=[{"name": "main", "Nodes": "ALL", "Default": True, "DefaultTime": "60"}],
        slurm_usage_store="/var/tmp/usage",
        backup_dir=str(hosts.base / "backups"),
    )
    site.change(slurm_config={"PriorityDecayHalfLife": "0", "PriorityUsageResetPeriod": "NONE"})
    files_only = {
        **hosts.host_vars("n2"),
        "slurm_manage_packages": False,
        "slurm_manage_services": False,
        "ansible_become": True,
        "slurm_node_addr": hosts.address("ctl1"),
        "slurm_config_dir": "/var/tmp/slurm/{{ inventory_hostname }}",
    }
    controller = {"ctl1": hosts.host_vars("ctl1")}
    nodes = {name: hosts.host_vars(name) for name in WHOLE_HOSTS[1:]}
    nodes |= {f"node{number:03}": files_only for number in range(count - len(WHOLE_HOSTS))}
    groups = {"slurm_controller": controller, "slurm_database": controller, "slurm_compute": nodes}
    return write_inventory(hosts.base, groups, **site.variables)
