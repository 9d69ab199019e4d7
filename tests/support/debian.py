"""Programs from Debian's packages, unpacked and not installed, so that no daemon of theirs starts."""

import os
import shutil
import subprocess

from tests.cluster.harness.roots import cached_root
from tests.support.needs import skip_unless_ci


def unpacked(*packages):
    """A folder with the files of the first of these packages that this Debian has."""

    def build(path):
        path.mkdir()

        def download():
            commands = (["apt-get", "download", package] for package in packages)
            return any(
                not subprocess.run(argv, cwd=path, capture_output=True, check=False).returncode for argv in commands
            )

        # A new machine has no package lists yet.
        if not download():
            subprocess.run(["apt-get", "update", "-qq"], check=True)
            assert download(), f"apt-get cannot download any of {packages}"
        (archive,) = path.glob("*.deb")
        subprocess.run(["dpkg-deb", "-x", archive, path], check=True)
        archive.unlink()

    return cached_root(packages[0], packages, build)


def promtool():
    if found := shutil.which("promtool"):
        return found
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        skip_unless_ci("promtool is not installed, and only root on Debian can fetch it")
    # It has a package of its own from Debian 13 on.
    return unpacked("promtool", "prometheus") / "usr/bin/promtool"
