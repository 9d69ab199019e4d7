"""site.yml with the real dnf and rpm, on hosts that say they are EL."""

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.roots import why_unavailable
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.dnf.guest import RELEASE, REPOSITORIES, guest_root
from tests.support.interrupting import cut_power, paused_run
from tests.support.needs import skip_unless_ci
from tests.support.run import play

ALL_IN_ONE = {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["ctl1"]}
ON_A_NODE = {"logrotate", "munge", "slurm", "slurm-libs", "slurm-slurmd"}
EVERY_PACKAGE = ON_A_NODE | {"slurm-slurmctld", "slurm-slurmdbd"}


def repository(folder, key="stand-in"):
    return {"name": "site", "baseurl": f"file://{REPOSITORIES}/{folder}", "gpgkey": f"file://{REPOSITORIES}/{key}.asc"}


@pytest.fixture
def site():
    if reason := why_unavailable():
        skip_unless_ci(reason)
    with Hosts(RELEASE, ["ctl1", "n1"], root=guest_root()) as hosts:
        yield Site(hosts, ALL_IN_ONE, slurm_repository=repository("slurm"))


def installed(site, host):
    return set(site.slurm("rpm", "-qa", "--qf", "%{NAME}\n", host=host).split()) - {"bash", "gpg-pubkey"}


def scripts_run(site, host):
    return {path.name for path in (site.hosts.root(host) / "var/lib/post").iterdir()}


def enable(site, host, folder):
    """Make it one of the host's own repositories."""
    given = repository(folder)
    text = f"[{folder}]\nname={folder}\nbaseurl={given['baseurl']}\ngpgcheck=1\ngpgkey={given['gpgkey']}\n"
    (site.hosts.root(host) / f"etc/yum.repos.d/{folder}.repo").write_text(text)


def run_a_job(site, nodes):
    job = site.submit(f"--nodelist={nodes}", "--output=/tmp/out", script="srun true")
    row = ("sacct", "-X", "-n", "-P", "-j", job, "-o", "State")
    wait_until(lambda: site.slurm(*row) == "COMPLETED", lambda: site.slurm(*row))


def test_one_run_gives_a_finished_job_and_a_second_asks_dnf_nothing(site):
    site.groups = {**ALL_IN_ONE, "slurm_compute": ["ctl1", "n1"]}
    for host in site.hosts.names:
        enable(site, host, "new")
    assert "slurm-slurmd-22.05.8-1.el9" in site.run("--check").text
    assert not installed(site, "n1")
    assert not (site.hosts.root("n1") / "etc/yum.repos.d/site.repo").exists()

    site.run()
    assert (installed(site, "ctl1"), installed(site, "n1")) == (EVERY_PACKAGE, ON_A_NODE)
    assert "site" not in site.slurm("dnf", "repolist", "--enabled")
    assert "site" in site.slurm("dnf", "repolist", "--disabled")
    run_a_job(site, "ctl1,n1")

    for host in site.hosts.names:
        site.hosts.run(host, "rm", "/usr/bin/dnf", "/usr/bin/rpm")
    played = site.run()
    assert played.changed == 0
    assert int(played.output.rpartition("\nn1 ")[2].split("ok=")[1].split()[0]) <= 12


def test_held_packages_are_upgraded_by_upgrade_yml_alone_which_can_go_back(site):
    def versions(host):
        return set(site.slurm("rpm", "-qa", "--qf", "%{VERSION} ", "slurm*", host=host).split())

    site.groups = {**ALL_IN_ONE, "slurm_compute": ["ctl1", "n1"]}
    site.run()
    job = site.submit("--nodelist=n1", "--no-requeue")
    site.wait_for_job(job, "RUNNING")
    enable(site, "n1", "higher")
    site.slurm("dnf", "-y", "upgrade", host="n1")
    assert versions("n1") == {"22.05.8"}

    files = ("sh", "-c", "stat -c '%n %U %a' /etc/slurm/*.conf; cat /etc/slurm/*.conf")
    before = site.slurm(*files)
    site.change(slurm_repository=repository("higher"), upgrade_version="22.05", backup_dir=site.hosts.base / "backups")
    fault = site.hosts.root("ctl1") / "etc/systemd/system/slurmctld.service.d/fault.conf"
    fault.parent.mkdir(exist_ok=True)
    fault.write_text("[Service]\nExecStartPre=+/usr/bin/rpm -q slurm-22.05.8\n")
    assert "The cluster is back on Slurm 22.05" in play("upgrade.yml", site.inventory(), succeeds=False).text
    assert (versions("ctl1"), site.slurm(*files)) == ({"22.05.8"}, before)

    fault.unlink()
    play("upgrade.yml", site.inventory())
    assert versions("ctl1") == versions("n1") == {"22.05.99"}
    assert (site.job_state(job), site.slurm(*files)) == ("RUNNING", before)
    assert not site.slurm("find", "/etc/slurm", "-name", "*.rpmsave")
    run_a_job(site, "ctl1")


def test_upgrade_to_packages_that_dnf_would_reject_stops_no_daemon(site):
    site.run()
    processes = ("systemctl", "show", "--property=MainPID", "slurmctld", "slurmdbd", "slurmd")
    before = site.slurm(*processes)
    site.slurm("sed", "-i", "/^.main.$/a localpkg_gpgcheck=1", "/etc/dnf/dnf.conf")
    unsigned = {**repository("unsigned"), "gpgcheck": False}
    site.change(slurm_repository=unsigned, upgrade_version="22.05", backup_dir=site.hosts.base / "backups")
    assert "is not signed" in play("upgrade.yml", site.inventory(), succeeds=False).text
    assert site.slurm(*processes) == before


def test_what_cannot_work_installs_nothing(site):
    assert "the EL family has no Slurm of its own" in site.run(succeeds=False, slurm_repository=None).text
    assert "Failed to download metadata" in site.run(succeeds=False, slurm_repository=repository("absent")).text
    enable(site, "ctl1", "old")
    refused = site.run(succeeds=False, slurm_repository={"name": "old", "baseurl": ""}).text
    assert "ctl1: it would get Slurm 20.11, and hpcops.cluster needs 22.05" in refused
    assert site.hosts.attempt("ctl1", "id", "slurm").returncode

    (site.hosts.root("ctl1") / "etc/yum.repos.d/baseos.repo").write_text(
        f"[baseos]\nname=baseos\nbaseurl=file://{REPOSITORIES}/base\ngpgcheck=0\n"
    )
    assert "GPG check FAILED" in site.run(succeeds=False, slurm_repository=repository("slurm", "unrelated")).text
    assert not installed(site, "ctl1")


@pytest.mark.parametrize("package", ["munge", "slurm-slurmdbd"])
def test_next_run_finishes_what_a_power_cut_interrupted(site, package):
    cut_power("site.yml", site, "ctl1", f"after-{package}")
    assert package in installed(site, "ctl1") - scripts_run(site, "ctl1")
    site.slurm("dnf", "-y", "install", "bystander")
    (site.hosts.root("ctl1") / "var/lib/post/bystander").unlink()

    site.run()
    assert scripts_run(site, "ctl1") == EVERY_PACKAGE
    assert not list(site.file("ctl1").parent.glob("*.before-hpcops"))
    run_a_job(site, "ctl1")
    assert site.run().changed == 0


def test_file_that_the_site_wrote_after_an_interruption_is_not_taken_for_an_example(site):
    cut_power("site.yml", site, "ctl1", "after-slurm")
    site.file("ctl1", "cgroup.conf").write_text("ConstrainCores=yes\n")
    assert "did not write /etc/slurm/cgroup.conf. Turn" in site.run(succeeds=False).text
    assert site.file("ctl1", "cgroup.conf").read_text() == "ConstrainCores=yes\n"


def test_run_after_one_that_was_killed_while_dnf_worked(site):
    with paused_run("site.yml", site, "ctl1", "after-slurm"):
        assert site.file("ctl1").read_text() == "SlurmctldHost=localhost\n"
    site.run()
    run_a_job(site, "ctl1")
