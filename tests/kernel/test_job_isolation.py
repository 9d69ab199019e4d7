"""A private /tmp and restricted logins on Debian's kernel, with the default cgroups."""

import subprocess

from tests.cluster.harness.sandbox import wait_until
from tests.kernel.harness.machine import NAME
from tests.kernel.harness.node import PATIENCE, Node


def over_ssh(node, user, command):
    argv = [node.hosts.base / "ssh", "-oConnectTimeout=120", "-oLogLevel=INFO", f"{user}@{NAME}", command]
    return subprocess.run(argv, capture_output=True, text=True, check=False)


def test_jobs_have_their_own_tmp_and_only_their_users_log_in(machine):
    node = Node(machine)
    node.sh('for user in u1 u2 u3; do useradd -m -p "*" $user; done; install -d -m 1777 /out')
    node.run(slurm_private_tmp="/local/tmp", slurm_restrict_ssh=True)
    script = "touch /tmp/of-$USER /out/$USER; until [ -e /out/u1 -a -e /out/u2 ]; do sleep 1; done; ls /tmp; sleep 999"
    jobs = {
        user: node.submit("--mem=60", f"--output=/out/{user}.out", script=script.replace("$USER", user), user=user)
        for user in ("u1", "u2")
    }
    wait_until(lambda: node.sh("cat /out/*.out | wc -l") == "2", lambda: node.sh("squeue; cat /out/*"), PATIENCE)
    assert node.sh("cat /out/u1.out /out/u2.out").split() == ["of-u1", "of-u2"]
    assert "of-u" not in node.sh("ls /tmp")

    refused = over_ssh(node, "u3", "true")
    assert (refused.returncode, "you have no active jobs on this node" in refused.stderr) == (255, True)
    inside = over_ssh(node, "u1", "cat /proc/self/cgroup; ls /tmp; nproc").stdout.split()
    assert f"/job_{jobs['u1']}/step_extern/" in inside[0]
    assert inside[1:] == ["of-u1", "1"]
