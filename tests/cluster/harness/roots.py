"""Debian root folders that hold each Slurm release, so that nothing is installed on the host."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.cluster.harness.own_slurm import DEBS_INSIDE, OWN

DEBIAN_RELEASES = {"22.05": "bookworm", "24.11": "trixie"}
# The releases under test, each with its Debian. The user's own take the place of Debian's.
RELEASES = {release: slurm.suite for release, slurm in OWN.items()} or DEBIAN_RELEASES
CACHE = Path(os.environ.get("HPCOPS_TEST_CACHE", "/var/cache/hpcops-cluster-tests"))
SLURM_PACKAGES = "slurmctld slurmd slurmdbd slurm-client"
_BESIDE_SLURM = "munge mariadb-server python3 procps"
# What a build may link beyond the libraries of Debian's own Slurm, as a regular expression for apt-get.
PREFIX_LIBRARIES = "'^lib(lua5.[1-4]-0|curl4(t64)?|jwt[0-9]+|http-parser[0-9.]+|yaml-0-2|json-c5)$'"
_INSTALL = "apt-get install -y --no-install-recommends"

# What Debian's packages of Slurm do when they are installed, and the user's own Slurm does not.
LIKE_DEBIAN = """
useradd --system --uid 64030 --user-group slurm
install -d -o slurm -g slurm /var/lib/slurm/slurmctld
mkdir -p /etc/slurm
"""

# From 11.4 on, each start would make an RSA key. The redo log is copied whole at each start on an overlay.
MARIADB_SHORTCUTS = "etc/mysql/mariadb.conf.d/99-tests.cnf"
QUICK_MARIADB = f"""
mkdir -p /etc/mysql/mariadb.conf.d
printf '%s\\n' '[mysqld]' skip-ssl innodb_log_file_size=16M '[client-mariadb]' skip-ssl \\
    > /{MARIADB_SHORTCUTS}
"""


def why_unavailable():
    """The reason why real Slurm cannot run here, or None."""
    if os.geteuid() != 0:
        return "the real-Slurm tier needs root"
    missing = [name for name in ("debootstrap", "unshare", "nsenter", "ip") if not shutil.which(name)]
    if missing:
        return f"the real-Slurm tier needs {', '.join(missing)}; `make test` installs them"
    return None


def cached_root(name, recipe, build):
    """The folder that `build(path)` fills. It is built once, and again when `recipe` changes."""
    CACHE.mkdir(parents=True, exist_ok=True)
    root = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
    with open(f"{root}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            partial = Path(f"{root}.partial")
            subprocess.run(["rm", "-rf", "--one-file-system", partial], check=True)
            build(partial)
            partial.rename(root)
    return root


def in_root(root, script):
    """Run a shell script inside a root folder, with the host's network and with daemons kept from starting."""
    policy = root / "usr/sbin/policy-rc.d"
    policy.write_text("#!/bin/sh\nexit 101\n")
    policy.chmod(0o755)
    for name in ("hosts", "resolv.conf"):
        shutil.copyfile(f"/etc/{name}", root / "etc" / name)
    _run(
        ["unshare", "--pid", "--fork", "--mount-proc=/proc", f"--root={root}", "sh", "-ec", script],
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND": "noninteractive", **_proxies()},
    )
    policy.unlink()


def suite_of(release):
    return {**DEBIAN_RELEASES, **RELEASES}[release]


def base_root(release):
    """A minimal Debian of the kind that this Slurm release runs on."""
    suite = suite_of(release)
    return cached_root(suite, "minbase", lambda path: _run(["debootstrap", "--variant=minbase", suite, path]))


def derived_root(name, parent, script, own=None):
    """`parent` after `script` has run in it. `own` is a Slurm of the user's to copy in first."""

    def build(path):
        _run(["cp", "-a", parent, path])
        if own:
            own.copy_into(path)
        in_root(path, script)

    return cached_root(name, (parent.name, script, own and own.fingerprint()), build)


def slurm_root(release):
    """The minimal Debian with Slurm, munge and MariaDB installed."""
    own = OWN.get(release)
    if not own:
        script = f"{_INSTALL} {SLURM_PACKAGES} {_BESIDE_SLURM}"
    elif own.prefix:
        links = f'for path in {shlex.quote(str(own.prefix))}/*bin/*; do ln -s "$path" /usr/bin; done'
        script = f"{_INSTALL} {libraries_of(SLURM_PACKAGES)} {PREFIX_LIBRARIES} {_BESIDE_SLURM}\n{links}{LIKE_DEBIAN}"
    else:
        script = f"{_INSTALL} {DEBS_INSIDE}/*.deb {_BESIDE_SLURM}{LIKE_DEBIAN}"
    script = f"{QUICK_MARIADB}apt-get update\n{script}"
    return derived_root(f"{suite_of(release)}-slurm-{release}", base_root(release), script, own)


def libraries_of(packages):
    """Shell words for what these packages would bring with them, other than Slurm and the servers beside it."""
    added = f"{_INSTALL} -s {packages} | awk '$1 == \"Inst\" {{ print $2 }}'"
    return f"$({added} | grep -Ev 'slurm|^(munge|logrotate|nftables)$|^mariadb-(server|client)')"


def _proxies():
    return {key: value for key, value in os.environ.items() if key.lower().endswith("_proxy")}


def _run(argv, env=None):
    done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{argv} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
