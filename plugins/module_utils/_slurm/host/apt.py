"""Package management with apt and dpkg. apt uses a copy of the host's sources, so slurm_repository stays private."""

import contextlib
import glob
import os
import re
import tempfile
from typing import Callable, Dict, Iterator, List, Mapping, Optional, Sequence

from ..._errors import InputError, RefusedError
from ..._files import remove_file, write_atomically
from ..daemons.registry import daemon_packages
from .files import COPY_SUFFIX, HEADER, make_folder, read_text
from .package_manager import PackageManager, Repository, is_slurms

_POLICY = "/usr/sbin/policy-rc.d"
# The script blocks daemon starts only for this run, so a copy that a crash leaves behind is harmless.
_POLICY_TEXT = f"""#!/bin/sh
{HEADER}
[ -z "$HPCOPS_INSTALLING" ] || exit 101
[ ! -x {_POLICY}{COPY_SUFFIX} ] || exec {_POLICY}{COPY_SUFFIX} "$@"
"""
# Ubuntu's needrestart would restart other daemons.
_ENV = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1", "HPCOPS_INSTALLING": "1"}
_KEEP_FILES = ("--force-confdef", "--force-confold")
_INSTALL = (
    "install",
    "--yes",
    "--no-remove",
    "--no-install-recommends",
    *(f"-oDpkg::Options::={o}" for o in _KEEP_FILES),
)
_REPLACE = (
    *(word for word in _INSTALL if word != "--no-remove"),
    *("--ignore-hold", "--allow-change-held-packages", "--allow-downgrades"),
)
_NO_SOURCES = (
    *("-oDir::Etc::SourceList=/dev/null", "-oDir::Etc::SourceParts=/dev/null", "-oDPkg::Lock::Timeout=300"),
    *("-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="),
)
# Without Error-Mode, a source that is down is only a warning, and another source's Slurm would be chosen.
_SETTINGS = """
Dir::Etc::SourceParts "{folder}/sources";
Dir::State::Lists "{folder}/lists";
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "";
Acquire::Languages "none";
Acquire::Retries "3";
APT::Update::Error-Mode "any";
DPkg::Lock::Timeout "300";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"""


class Apt(PackageManager):
    name = "apt"
    vendors = {  # noqa: RUF012
        "SchedMD": {"base": "slurm-smd", "scontrol": "slurm-smd-client", **daemon_packages("SchedMD")},
        "Debian": {"base": "slurm-wlm-basic-plugins", "scontrol": "slurm-client", **daemon_packages("Debian")},
    }

    def installed(self) -> Dict[str, str]:
        listed = self._runner.run(
            ["dpkg-query", "--show", "--showformat=${Package}\t${Version}\t${db:Status-Status}\n"]
        )
        rows = [line.split("\t") for line in listed.splitlines()]
        return {name: version for name, version, state in rows if state not in ("not-installed", "config-files")}

    def vendor_of(self, command: str) -> str:
        """Return an empty string if the command is not from either vendor's package."""
        installed = self.installed()
        return next((vendor for vendor, names in self.vendors.items() if names[command] in installed), "")

    def owner(self, path: str) -> Optional[str]:
        found = self._runner.attempt(["dpkg-query", "--search", path, os.path.realpath(path)]).stdout
        return next(iter(re.findall(r"^([a-z0-9.+-]+)(?::\w+)?: /", found, re.MULTILINE)), None)

    def available(self, names: Sequence[str]) -> Dict[str, List[str]]:
        with self._with_fresh_lists() as apt:
            return parse_policy(apt("apt-cache", "policy", "--", *names))

    def pinned(self, name: str, version: str) -> str:
        return f"{name}={version}"

    def install(self, packages: Sequence[str]) -> None:
        with self._with_fresh_lists() as apt, _daemon_starts_blocked():
            apt("apt-get", *_INSTALL, "--", *packages)
        self.hold()

    def finish(self, packages: Sequence[str], added: Sequence[str]) -> None:
        with self._with_fresh_lists() as apt, _daemon_starts_blocked():
            # apt-get refuses to run before this step. The step fails if a package's dependencies are not unpacked yet.
            self._runner.attempt(["dpkg", *_KEEP_FILES, "--configure", "--pending"], env=_ENV)
            apt("apt-get", *_INSTALL, "--fix-broken", "--", *packages)
        self.hold()

    def is_example(self, path: str) -> bool:
        """Debian's plugstack.conf is such a file."""
        owner = self.owner(path)
        listed = self._runner.run(["dpkg-query", "--show", "--showformat=${Conffiles}", owner]) if owner else ""
        digest = self._runner.run(["md5sum", path]).split()[0]
        return [path, digest] in (line.split()[:2] for line in listed.splitlines())

    def unheld(self) -> List[str]:
        return self._slurm_packages_with(r"[^h][^nc].")

    def hold(self) -> None:
        self._runner.run(["dpkg", "--set-selections"], "".join(f"{name} hold\n" for name in self.unheld()))

    def download(self, versions: Mapping[str, str], folder: str) -> None:
        with self._with_fresh_lists(folder) as apt:
            simulated = apt("apt-get", *_REPLACE, "--simulate", "--", *map(self.pinned, versions, versions.values()))
            removed = re.findall(r"^Remv ([^\s:]+)\S* \[(\S+)\]", simulated, re.MULTILINE)
            others = [name for name, version in removed if not is_slurms(name, version)]
            if others:
                raise RefusedError(
                    f"apt would remove {', '.join(others)} with the old Slurm. Remove or rebuild those packages first."
                )
            needed = dict(re.findall(r"^Inst (\S+) (?:\[\S+\] )?\((\S+)", simulated, re.MULTILINE))
            needed.update(versions)
            apt("apt-get", "download", "--", *map(self.pinned, needed, needed.values()))

    def download_installed(self, versions: Mapping[str, str], folder: str) -> None:
        with self._with_fresh_lists(folder) as apt:
            apt("apt-get", "download", "--", *map(self.pinned, versions, versions.values()))

    def unpack(self, files: Sequence[str], root: str) -> None:
        for path in files:
            self._runner.run(["dpkg-deb", "--extract", path, root])

    def test_replacement(self, files: Sequence[str]) -> None:
        """`download` has checked the dependencies. dpkg has no test for files, and would stop at the first conflict."""
        own, paths = set(self.slurm_packages()), set()
        for file in files:
            own.update(
                re.findall(
                    r"[a-z0-9.+-]+",
                    self._runner.run(["dpkg-deb", "-W", "--showformat=${Package} ${Replaces} ${Conflicts}", file]),
                )
            )
            listed = self._runner.run(["dpkg-deb", "--contents", file])
            paths.update(re.findall(r"^[^d]\S*(?: +\S+){4} \.(/\S+)", listed, re.MULTILINE))
        present = sorted(filter(os.path.lexists, paths))
        owners = self._runner.attempt(["dpkg-query", "--search", *present]).stdout if present else ""
        for package, path in re.findall(r"^([a-z0-9.+-]+)(?::\w+)?: (/.*)$", owners, re.MULTILINE):
            if package not in own:
                raise RefusedError(f"the new packages have {path}, which belongs to {package}. Remove that package.")

    def replace(self, files: Sequence[str], again: bool) -> None:
        # If this file exists, removing Debian's slurmctld package cancels every job.
        remove_file("/run/slurmctld.pid")
        with _daemon_starts_blocked():
            if again:
                self._runner.attempt(["dpkg", *_KEEP_FILES, "--configure", "--pending"], env=_ENV)
            repair = ["--fix-broken", "--reinstall"] if again else []
            self._runner.run(["apt-get", "-q", *_NO_SOURCES, *_REPLACE, *repair, "--", *files], env=_ENV)
        self.hold()
        # A purge of Debian's removed packages would delete /etc/slurm, the controller's state and the user slurm.
        for name in self._slurm_packages_with(r".c."):
            for script in self._runner.run(["dpkg-query", "--control-path", name, "postrm"]).splitlines():
                os.unlink(script)

    def _slurm_packages_with(self, status: str) -> List[str]:
        """`status` is a regex for the three letters of `dpkg --list`: desired action, state and error flag."""
        shown = "--showformat=${Package}\t${Version}\t${db:Status-Abbrev}\n"
        rows = [line.split("\t") for line in self._runner.run(["dpkg-query", "--show", shown]).splitlines()]
        return [name for name, version, letters in rows if re.fullmatch(status, letters) and is_slurms(name, version)]

    @contextlib.contextmanager
    def _with_fresh_lists(self, cwd: str = "") -> Iterator[Callable[..., str]]:
        """Yield a function that runs an apt command with freshly updated package lists."""
        runner = self._runner.with_prefix(["/usr/bin/env", f"--chdir={cwd}"] if cwd else [])
        with tempfile.TemporaryDirectory(prefix="hpcops-apt-") as folder:

            def apt(command: str, *words: str) -> str:
                return runner.run([command, "-q", f"--config-file={folder}/apt.conf", *words], env=_ENV)

            # apt fetches and verifies as the user _apt.
            os.chmod(folder, 0o755)
            for name in ("sources", "lists/partial"):
                make_folder(f"{folder}/{name}")
            write_atomically(f"{folder}/apt.conf", _SETTINGS.format(folder=folder))
            for path in glob.glob("/etc/apt/sources.list.d/*"):
                os.symlink(path, f"{folder}/sources/{os.path.basename(path)}")
            if self.repository and self.repository.baseurl:
                entry = source_entry(self.repository, self._fetch_key(self.repository, folder))
                write_atomically(f"{folder}/sources/{os.path.basename(folder)}.sources", entry, 0o600)
            apt("apt-get", "update")
            yield apt

    def _fetch_key(self, repository: Repository, folder: str) -> Optional[str]:
        if not repository.gpgkey or not repository.gpgcheck:
            return None
        fetched = f"{folder}/fetched"
        self._runner.run(["/usr/lib/apt/apt-helper", "download-file", repository.gpgkey, fetched])
        key = read_text(fetched, 1) or ""
        # apt uses the file extension to tell an armored key from a binary key.
        path = f"{folder}/key.{'asc' if '-----BEGIN PGP' in key else 'gpg'}"
        write_atomically(path, key)
        return path


def source_entry(repository: Repository, key: Optional[str]) -> str:
    """Without a suite, the repository is flat, like a folder indexed by dpkg-scanpackages."""
    suite = repository.suite or "./"
    fields = {
        "Types": "deb",
        "URIs": repository.baseurl,
        "Suites": suite,
        "Components": " ".join(repository.components or ([] if suite.endswith("/") else ["main"])),
        "Signed-By": key,
        "Trusted": None if repository.gpgcheck else "yes",
    }
    if any("\n" in value for value in fields.values() if value):
        raise InputError("slurm_repository has a line break in a value. Give each value on one line.")
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value)


def parse_policy(text: str) -> Dict[str, List[str]]:
    """Parse `apt-cache policy`, which lists the newest first. Versions with a negative priority are skipped."""
    found = {}
    for name, table in re.findall(r"^(\S+):\n((?: .*\n?)*)", text, re.MULTILINE):
        rows = re.findall(r"^ (?:\*\*\*|   ) (\S+) (\d+)\b", table, re.MULTILINE)
        found[name] = [version for version, _ in sorted(rows, key=lambda row: -int(row[1]))]
    return found


@contextlib.contextmanager
def _daemon_starts_blocked() -> Iterator[None]:
    saved = _POLICY + COPY_SUFFIX
    if os.path.lexists(_POLICY) and read_text(_POLICY) != _POLICY_TEXT:
        os.rename(_POLICY, saved)
    try:
        write_atomically(_POLICY, _POLICY_TEXT, 0o755)
        yield
    finally:
        if os.path.lexists(saved):
            os.rename(saved, _POLICY)
        elif os.path.exists(_POLICY):
            os.unlink(_POLICY)
