"""Debian root folders that hold each Slurm release, so that nothing is installed on the host."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

RELEASES = {"22.05": "bookworm", "24.11": "trixie"}
CACHE = Path(os.environ.get("HPCOPS_TEST_CACHE", "/var/cache/hpcops-cluster-tests"))
SLURM_PACKAGES = ["slurmctld", "slurmd", "slurmdbd", "slurm-client", "munge", "mariadb-server", "python3", "procps"]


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


def base_root(release):
    """A minimal Debian of the kind that ships this Slurm release."""
    suite = RELEASES[release]
    return cached_root(suite, "minbase", lambda path: _run(["debootstrap", "--variant=minbase", suite, path]))


def slurm_root(release):
    """The minimal Debian with Slurm, munge and MariaDB installed."""

    def build(path):
        _run(["cp", "-a", base_root(release), path])
        in_root(path, f"apt-get update; apt-get install -y --no-install-recommends {' '.join(SLURM_PACKAGES)}")

    return cached_root(f"{RELEASES[release]}-slurm", SLURM_PACKAGES, build)


def _proxies():
    return {key: value for key, value in os.environ.items() if key.lower().endswith("_proxy")}


def _run(argv, env=None):
    done = subprocess.run(argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{argv} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
