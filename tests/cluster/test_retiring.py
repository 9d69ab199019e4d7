"""Hosts of slurm_retired, on whole hosts with a job running."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.pam_stack import restricted
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.site import Site

MUNGE_KEY, JWT_KEY = "etc/munge/munge.key", "var/lib/hpcops/jwt_hs256.key"
SECRET = {"name": "token", "content": "hunter2", "secret": True}


def nodes(site):
    return dict(line.split(" ", 1) for line in site.slurm("sinfo", "-hN", "-o", "%N %E").splitlines())


def services(site, host):
    """Those that run or are enabled."""
    script = "for s; do if systemctl -q is-active $s || systemctl -q is-enabled $s; then echo $s; fi; done 2> /dev/null"
    return site.hosts.run(
        host, "sh", "-c", script, "sh", "slurmctld", "slurmd", "slurmdbd", "slurmrestd", "munge"
    ).split()


def has(site, host, path):
    return site.hosts.attempt(host, "test", "-e", f"/{path}").returncode == 0


@pytest.mark.ci_on_newest_only
def test_node_goes_once_its_job_has_ended_and_other_changes_do_not_wait_for_it(running_site):
    site = running_site
    site.change(slurm_retire_timeout=1, slurm_files=[SECRET])
    site.hosts.run("n3", "cp", f"/{MUNGE_KEY}", f"/{MUNGE_KEY}.before-hpcops")
    pam = site.hosts.root("n3") / "etc/pam.d/sshd"
    stack = pam.read_text()
    pam.write_text(restricted(stack, [], "admin", "pam_deny.so # pam_slurm_adopt.so", {}.get))
    # n1 has the job and leaves its group, n2 is drained by hand and off, and n3 is idle.
    site.groups = {**site.groups, "slurm_compute": ["n2", "n3", "n4"], "slurm_retired": ["n1", "n2", "n3"]}
    site.hosts.power_off("n2")
    before = nodes(site), site.file("ctl1").read_text()

    assert f"the pending job {site.waiting} (" in site.run(succeeds=False).text
    site.slurm("scancel", site.waiting)
    pinned = site.submit("--hold", "--nodelist=n3")
    assert (
        f"Nothing was changed. Retiring n[1-3] would lose the job {pinned} (root, pending)"
        in site.run(succeeds=False).text
    )
    site.slurm("scancel", pinned)
    checked = site.run("--check", "--diff").text
    for expected in ("drain n[1,3]", f"n1 has the job {site.job} (admin", f"remove /{MUNGE_KEY}", "disable slurmd"):
        assert expected in checked
    assert (nodes(site), site.file("ctl1").read_text()) == before
    assert services(site, "n3") == ["slurmd", "munge"]

    played = site.run(slurm_config={"KillWait": 7})
    assert (
        f"n1 is not retired yet: after 1 seconds (slurm_retire_timeout) it still has the job {site.job}" in played.text
    )
    assert "Run site.yml again when the retired nodes have no jobs." in played.text
    assert "n2 is retired, but was not reached, and may still hold the munge key" in played.text
    assert nodes(site) == {"n1": "retired [slurm_node]", "n4": "none"}
    assert "KillWait=7" in site.file("n1").read_text()
    assert site.job_state(site.job) == "RUNNING"
    assert services(site, "n3") == []
    assert pam.read_text() == stack
    assert site.slurm("ls", "/etc/munge", host="n3") == ""
    assert has(site, "n1", "etc/slurm/token")

    site.change(slurm_config={"KillWait": 7})
    site.slurm("scancel", site.job)
    site.run(slurm_retire_timeout=60)
    assert list(nodes(site)) == ["n4"]
    assert services(site, "n1") == []
    assert [path for path in (MUNGE_KEY, "etc/slurm/token") if has(site, "n1", path)] == []

    site.hosts.power_on("n2")
    site.run("--limit", "n2")
    assert services(site, "n2") == []
    assert not has(site, "n2", MUNGE_KEY)
    again = site.run()
    assert again.changed == 0
    assert "retired" not in " ".join(line for line in again.output.splitlines() if "WARNING" in line)
    site.wait_for_job(site.submit(script="true"), "COMPLETED")


@pytest.mark.ci_on_newest_only
def test_backup_controller_goes_and_what_hosts_share_stays(release):
    with Hosts(release, ["ctl1", "ctl2", "n1", "login"], preinstalled=True) as hosts:
        hosts.share("/var/lib/slurm/slurmctld", ["ctl1", "ctl2"])
        hosts.run("ctl1", "chown", "64030:64030", "/var/lib/slurm/slurmctld")
        for folder in ("/etc/slurm", "/etc/munge"):
            hosts.share(folder, ["n1", "login"])
        hosts.run("n1", "install", "-d", "-o", "munge", "-g", "munge", "-m", "700", "/etc/munge")
        groups = {"slurm_controller": ["ctl1", "ctl2"], "slurm_compute": ["n1"], "slurm_login": ["login"]}
        # With no slurmdbd, which each release of slurmrestd must be told in its own way.
        site = Site(hosts, {**groups, "slurm_rest": ["ctl2"]}, slurm_files=[SECRET])
        site.run()
        job = site.submit()
        site.wait_for_job(job, "RUNNING")
        assert has(site, "ctl2", JWT_KEY)

        moved = {"slurm_controller": ["ctl2"], "slurm_retired": ["ctl1"]}
        assert "ctl1 is retired, but runs as the primary" in site.run(groups=moved, succeeds=False).text
        played = site.run(groups={"slurm_retired": ["ctl2", "login"]})
        assert services(site, "ctl2") == services(site, "login") == []
        assert [path for path in (MUNGE_KEY, JWT_KEY, "etc/slurm/token") if has(site, "ctl2", path)] == []
        assert "ctl2" not in site.slurm("scontrol", "ping")
        assert f"/{MUNGE_KEY} is on the bind mount /etc/munge" in played.text
        assert all(has(site, "n1", path) for path in (MUNGE_KEY, "etc/slurm/token", "etc/slurm/slurm.conf"))
        assert site.job_state(job) == "RUNNING"
