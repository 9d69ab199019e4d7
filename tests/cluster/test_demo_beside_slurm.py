"""The demo on a machine that has Slurm, munge and MariaDB. tests/playbooks/test_demo.py checks what it writes."""

import json
import re

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.roots import DEBIAN_RELEASES, derived_root, slurm_root
from tests.support.collection import copy_checkout

# The older Debian's ansible-core is too old for the collection.
pytestmark = pytest.mark.parametrize("release", [max(DEBIAN_RELEASES)], indirect=True)

CLONE = "/cluster/work/clone"
# The programs, files and sockets of the machine's Slurm, munge and database, as strace prints them.
OF_THE_MACHINE = re.compile(
    r'"(/usr)?/s?bin/(slurm\w+|s(acct|acctmgr|batch|control|info|queue|report|run|share))"'
    r'|"/(etc|run|var/lib|var/log|var/spool)/(slurm|munge|mysql)'
    r'|execve\("[^"]*/(munge|mariadb|mysql)[^/"]*"'
    r"|htons\(681[789]\)"
)


@pytest.fixture(scope="module", params=["installed", "running"])
def machine(release, request):
    script = "apt-get update; apt-get install -y --no-install-recommends ansible-core strace; useradd -m newcomer"
    with SlurmCluster(release, derived_root(f"demo-{release}", slurm_root(release), script)) as machine:
        machine.configure()
        if request.param == "running":
            machine.start()
        yield machine


def traced(machine, *argv, user="root"):
    """The command's output, and each of its system calls that names something of the machine's Slurm."""
    log, home = machine.work / "strace.log", {"root": "/root", "newcomer": "/home/newcomer"}[user]
    log.unlink(missing_ok=True)
    strace = [
        "strace",
        "--follow-forks",
        "--seccomp-bpf",
        "--trace=%file,connect",
        f"--output=/cluster/work/{log.name}",
    ]
    output = machine.run(*strace, *argv, user=user, env={"HOME": home, "LC_ALL": "C.UTF-8"})
    return output, [line for line in log.read_text(errors="replace").splitlines() if OF_THE_MACHINE.search(line)]


def test_trace_shows_a_command_that_uses_the_machines_slurm(machine):
    calls = "\n".join(traced(machine, "sh", "-c", "scontrol show aliases g01")[1])
    assert '"/usr/bin/scontrol"' in calls
    assert '"/etc/slurm/slurm.conf"' in calls


@pytest.mark.parametrize("user", ["root", "newcomer"])
def test_demo_reports_the_recorded_cluster_and_uses_nothing_of_the_machines(machine, user):
    machine.run("rm", "-rf", CLONE)
    clone = copy_checkout(machine.work / "clone")
    machine.run("chown", "-hR", user, CLONE)

    output, calls = traced(machine, "sh", f"{CLONE}/examples/demo/run.sh", user=user)

    assert calls == []
    assert "This cluster is recorded" in output
    assert "NodeName=gpu[13-18]" in (clone / "out/slurm.conf").read_text()
    (cluster,) = json.loads((clone / "out/report.json").read_text())["clusters"]
    assert (cluster["name"], cluster["slurm"]["nodes"]["total"]) == ("demo", 36)
