"""Repositories to upgrade from, and upgrade.yml run on whole test hosts."""

import re
import shutil
import subprocess

import pytest

from tests.cluster.harness.hosts_image import host_root
from tests.cluster.harness.own_slurm import DEBS_INSIDE, OWN
from tests.cluster.harness.roots import DEBIAN_RELEASES, base_root, cached_root, derived_root
from tests.cluster.harness.sandbox import wait_until
from tests.support.interrupting import kill_run
from tests.support.paths import ROOT
from tests.support.run import ansible_env, play, playbook_argv

FOLDER = "srv/upgrade"
_INDEX = r"""
for deb in *.deb; do
    dpkg-deb --field "$deb"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$deb" "$(stat -c %s "$deb")" \
        "$(sha256sum < "$deb" | cut -d ' ' -f 1)"
done > Packages
"""
_COPY = r"""
for deb in "$1"/*slurm*.deb "$1"/sackd.deb; do
    [ -e "$deb" ] || continue
    dpkg-deb --raw-extract "$deb" unpacked
    sed -i "s/$(dpkg-deb --field "$deb" Version)/$2/g" unpacked/DEBIAN/control
    dpkg-deb -Znone --build unpacked "${deb##*/}" > /dev/null
    rm -r unpacked
done
"""
# Packages that were built on another Debian get from there what the hosts' own lacks.
_WITH_LIBRARIES = r"""
sed "s/ $suite / $built_on /" /etc/apt/sources.list > /etc/apt/sources.list.d/built-on.list
apt-get update
apt-get clean
apt-get install -y --no-install-recommends --download-only -t "$suite" "$debs"/*.deb
mkdir "/$folder"
cd "/$folder"
for deb in /var/cache/apt/archives/*.deb "$debs"/*.deb; do cp "$deb" "$(dpkg-deb --field "$deb" Package).deb"; done
"""


def higher_version(release):
    return f"{release}.99"


def copies_with_a_higher_version(release):
    """Debian's packages as they are, but for their version."""
    packages = host_root(release, preinstalled=False) / "srv/packages"

    def build(path):
        path.mkdir()
        arguments = [packages, f"{higher_version(release)}-1"]
        subprocess.run(["sh", "-ec", _COPY + _INDEX, "sh", *arguments], cwd=path, check=True)

    return cached_root(f"higher-debs-{release}", (packages, _COPY, _INDEX), build)


def release_before_own(release):
    """Return Debian's newest release, and skip the test unless `release` is the user's own packages of a later one."""
    old = max(DEBIAN_RELEASES)
    if release not in OWN or OWN[release].prefix or release <= old:
        pytest.skip(f"this needs HPCOPS_SLURM_DEBS, of a release after {old}")
    return old


def own_packages(release, old):
    """The user's own packages of `release`, for hosts that have Debian's release `old`."""
    own, suite = OWN[release], DEBIAN_RELEASES[old]
    script = f"suite={suite} built_on={own.suite} debs={DEBS_INSIDE} folder={FOLDER}{_WITH_LIBRARIES}{_INDEX}"
    return derived_root(f"{suite}-upgrade-{own.release}", base_root(old), script, own) / FOLDER


class Upgrading:
    """Gives each host of a `Site` the repository in `folder`."""

    def __init__(self, site, folder, version):
        self.site, self.version = site, version
        for name in site.hosts.names:
            shutil.copytree(folder, site.hosts.root(name) / FOLDER)
        repository = {"name": "slurm", "baseurl": f"file:///{FOLDER}", "gpgcheck": False}
        site.change(slurm_repository=repository, upgrade_version=version, backup_dir=str(site.hosts.base / "backups"))

    def run(self, *options, succeeds=True, **variables):
        return play("upgrade.yml", self.site.inventory(**variables), *options, succeeds=succeeds)

    def run_and_kill(self, step, once=None):
        """Kill the run when a step is done, as that is to be noted; or during the step, `once` this is true."""
        argv, seen = playbook_argv("upgrade.yml", self.site.inventory()), []
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        env = ansible_env(PYTHONUNBUFFERED="1")
        with subprocess.Popen(argv, cwd=ROOT, env=env, text=True, start_new_session=True, **pipes) as process:
            for awaited in (f": {step}", "Decide the next step")[: 1 if once else 2]:
                assert any(seen.append(line) or awaited in line for line in process.stdout), "".join(seen)
            if once:
                wait_until(once, step)
            kill_run(process)

    def change_package(self, host, name, script):
        """Run a shell script in the unpacked files of a package that the host is offered."""
        repack = f"dpkg-deb -R {name}.deb x; (cd x; {script}); dpkg-deb -Znone -b x {name}.deb > /dev/null; rm -r x"
        self.site.slurm("sh", "-ec", f"cd /{FOLDER}; {repack}{_INDEX}", host=host)

    def has_new_packages(self, host, program="slurmd"):
        """As dpkg has it, and the daemon that runs is the file that is installed."""
        path = self.site.slurm("realpath", f"/usr/sbin/{program}", host=host)
        assert self.site.slurm("readlink", f"/proc/{self.site.pid(host, program)}/exe", host=host) == path
        package = self.site.slurm("dpkg-query", "--search", path, host=host).partition(":")[0]
        return self.site.slurm("dpkg-query", "-W", "-f=${Version}", package, host=host).startswith(self.version)

    def timeout(self):
        return int(re.search(r"SlurmdTimeout += (\d+)", self.site.slurm("scontrol", "show", "config")).group(1))
