"""Choosing and installing packages with the real apt. SchedMD's are stand-ins, so runs end after the installation."""

import shutil
import tempfile
from pathlib import Path

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.roots import DEBIAN_RELEASES
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.extending import Copy
from tests.support.interrupting import cut_power
from tests.support.planning import hardware
from tests.support.run import play
from tests.support.stand_in_debs import stand_in_repositories

on_each_debian = pytest.mark.parametrize("release", DEBIAN_RELEASES, indirect=True)
on_one_debian = pytest.mark.parametrize("release", [max(DEBIAN_RELEASES)], indirect=True)

FOLDER = "file:///srv/stand-ins"
POLICY = "usr/sbin/policy-rc.d"


def repository(name, **more):
    return {"name": "slurm", "baseurl": f"{FOLDER}/{name}", "gpgkey": f"{FOLDER}/key.asc", **more}


# The stand-in packages hold no munge or Slurm that could run, so the steps after installing are left out.
INSTALL_ONLY = """
from .._site.participants import Participants
from .._site.planning import plan_change
from .._site.preparing import install_packages


def perform(run):
    planned = plan_change(run, discovers=False, skips_accounts=False)
    run.summary.note(f"Planned for {planned.plan.release}.", *planned.plan.warnings)
    hosts = {name: found.surveyed for name, found in planned.surveys.items()}
    install_packages(Participants(run, planned.plan, planned.primary.surveyed, planned.controllers, hosts))
"""


def schedmds(version, *parts):
    return dict.fromkeys(("slurm-smd", *(f"slurm-smd-{part}" for part in parts)), f"{version}-1")


class Installing(Site):
    def __init__(self, hosts):
        groups = {"slurm_controller": ["ctl1"], "slurm_compute": ["n1"]}
        super().__init__(hosts, groups, slurm_hardware=hardware())
        self.copy = Copy(Path(tempfile.mkdtemp(dir=hosts.base)))
        self.playbook = self.copy.add_operation("install", INSTALL_ONLY)

    def install(self, *options, succeeds=True, groups=None, **variables):
        return play(
            self.playbook,
            self.inventory(groups, **variables),
            "--become",
            *options,
            succeeds=succeeds,
            env=self.copy.env,
        )

    def packages(self, host, pattern="*slurm*"):
        """The version of each that is installed, and the state of any that is so in part."""
        shown = "--showformat=${Package} ${Version} ${db:Status-Status}\n"
        rows = [
            line.split(" ") for line in self.hosts.attempt(host, "dpkg-query", "-W", shown, pattern).stdout.splitlines()
        ]
        return {name: version if state == "installed" else state for name, version, state in rows if version}

    def is_untouched(self, host):
        return not self.packages(host) and self.hosts.attempt(host, "id", "slurm").returncode != 0


@pytest.fixture
def site(release):
    repositories = stand_in_repositories(release)
    with Hosts(release, ["ctl1", "n1"]) as hosts:
        for name in hosts.names:
            shutil.copytree(repositories, hosts.root(name) / "srv/stand-ins")
        yield Installing(hosts)


def offer(site, host, name):
    """Make it one of the host's own sources."""
    line = f"deb [signed-by=/srv/stand-ins/key.gpg] {FOLDER}/{name} ./\n"
    (site.hosts.root(host) / f"etc/apt/sources.list.d/{name}.list").write_text(line)


@on_each_debian
def test_schedmds_packages_are_preferred_and_a_rerun_asks_apt_nothing(site):
    for host in site.hosts.names:
        offer(site, host, "current")
    assert "slurm-smd-slurmd=26.05.3-1" in site.install("--check").text
    assert site.is_untouched("n1")

    assert "Planned for 26.05." in site.install().text
    assert site.packages("ctl1") == schedmds("26.05.3", "client", "slurmctld")
    assert site.packages("n1") == schedmds("26.05.3", "client", "slurmd")
    assert site.packages("n1", "munge")
    assert not (site.hosts.root("n1") / "started").exists()
    assert not (site.hosts.root("n1") / POLICY).exists()

    for host in site.hosts.names:
        site.hosts.run(host, "rm", "/usr/bin/apt-get", "/usr/bin/apt-cache")
    assert site.install().changed == 0


@on_each_debian
def test_apts_own_preferences_hold(site, release):
    offer(site, "ctl1", "current")
    pins = site.hosts.root("ctl1") / "etc/apt/preferences.d/slurm"
    pins.write_text("Package: slurm-smd*\nPin: version 25.11.*\nPin-Priority: 990\n")
    assert "Planned for 25.11." in site.install("--check", "--limit=ctl1").text
    pins.write_text("Package: slurm-smd*\nPin: version *\nPin-Priority: -1\n")
    assert f"Planned for {release}." in site.install("--check", "--limit=ctl1").text


@on_each_debian
@pytest.mark.ci_on_newest_only
def test_new_node_and_new_daemon_get_the_controllers_release_not_the_newest(site):
    site.hosts.run("ctl1", "systemd-run", "python3", "-m", "http.server", "--directory=/srv/stand-ins", "8080")
    url = f"http://{site.hosts.address('ctl1')}:8080"
    wait_until(lambda: ":8080" in site.hosts.run("ctl1", "ss", "-ltn"), lambda: "the repository's server")
    given = {"name": "slurm", "baseurl": url, "gpgkey": f"{url}/key.gpg", "suite": "stable", "components": ["contrib"]}
    site.change(slurm_repository=given)
    site.install("--limit=ctl1", slurm_version="25.11")
    assert "Planned for 25.11." in site.install(groups={"slurm_compute": ["ctl1", "n1"]}).text
    assert site.packages("ctl1") == schedmds("25.11.7", "client", "slurmctld", "slurmd")
    assert site.packages("n1") == schedmds("25.11.7", "client", "slurmd")

    site.hosts.run("n1", "sh", "-c", "apt-get update && apt-get -y dist-upgrade")
    assert site.packages("n1") == schedmds("25.11.7", "client", "slurmd")


@on_each_debian
def test_cluster_on_debians_packages_stays_on_them(site, release):
    site.install("--limit=ctl1")
    site.install(groups={"slurm_compute": ["ctl1", "n1"]}, slurm_repository=repository("current"))
    for host in site.hosts.names:
        assert site.packages(host)["slurmd"].startswith(release)
        assert not site.packages(host, "slurm-smd*")


@on_each_debian
def test_repository_that_another_key_signed_is_refused(site):
    refused = site.run(succeeds=False, slurm_repository=repository("current", gpgkey=f"{FOLDER}/unrelated.asc")).text
    assert "is not signed" in refused
    assert site.is_untouched("ctl1")
    assert site.is_untouched("n1")


@on_one_debian
def test_refusals_come_before_anything_is_installed(site):
    offer(site, "ctl1", "current")
    refused = site.run(succeeds=False).text
    assert "n1: apt offers only Debian's packages of Slurm, and the controller's are SchedMD's" in refused

    site.hosts.run("n1", "rm", "/etc/apt/sources.list")
    site.host_variables["n1"] = {"slurm_repository": repository("old")}
    assert "n1: it would get Slurm 21.08, and hpcops.cluster needs 22.05" in site.run(succeeds=False).text
    assert site.is_untouched("ctl1")
    assert site.is_untouched("n1")

    offer(site, "n1", "old")
    site.hosts.run("n1", "sh", "-c", "apt-get update && apt-get install -y --no-install-recommends slurm-smd-client")
    site.host_variables.clear()
    assert "n1: it has Slurm 21.08, and hpcops.cluster needs 22.05" in site.run(succeeds=False).text
    assert site.is_untouched("ctl1")


@on_each_debian
@pytest.mark.ci_on_newest_only
def test_newer_release_is_installed_with_a_note_and_a_node_gets_dbus(site):
    for host in site.hosts.names:
        offer(site, host, "dbus")
        site.hosts.run(host, "dpkg", "--purge", "--force-depends", "dbus")
    played = site.install(slurm_repository=repository("future", gpgkey="", gpgcheck=False))
    assert "Planned for 26.11." in played.text
    assert "Slurm 26.11 is newer than 26.05" in played.text
    assert site.packages("n1") == schedmds("26.11.0", "client", "slurmd")
    assert site.packages("n1", "dbus")["dbus"][0].isdigit()
    assert not site.packages("ctl1", "dbus")


@pytest.mark.parametrize(("place", "state"), [("before", "half-installed"), ("after", "half-configured")])
@on_each_debian
@pytest.mark.ci_on_newest_only
def test_next_run_finishes_what_a_power_cut_interrupted(site, place, state):
    policy, own = site.hosts.root("ctl1") / POLICY, '#!/bin/sh\n[ "$1" != cups ] || exit 101\n'
    policy.write_text(own)
    policy.chmod(0o755)
    site.groups["slurm_compute"] = ["ctl1"]
    site.change(slurm_repository=repository("current"))
    cut_power(site.playbook, site, "ctl1", f"{place}-slurm-smd-slurmd", "--become", env=site.copy.env)
    assert site.packages("ctl1")["slurm-smd-slurmd"] == state
    assert [site.hosts.attempt("ctl1", f"/{POLICY}", name).returncode for name in ("ssh", "cups")] == [0, 101]

    assert "Planned for 26.05." in site.install().text
    assert site.packages("ctl1") == schedmds("26.05.3", "client", "slurmctld", "slurmd")
    assert site.hosts.run("ctl1", "dpkg", "--audit") == ""
    assert policy.read_text() == own
    assert not (site.hosts.root("ctl1") / "started").exists()
    assert site.install().changed == 0
