"""Package management with dnf and rpm."""

import re
from typing import Dict, List, Mapping, Optional, Sequence

from ..._files import write_atomically
from ..daemons.registry import daemon_packages
from .files import read_text
from .package_manager import PackageManager

# The temporary id of slurm_repository in queries. The host may have an older definition under the real name.
_TEMPORARY_REPO_ID = "hpcops-slurm-repository"
_CONF = "/etc/dnf/dnf.conf"
_EXCLUDED = re.compile(r"^excludepkgs[ \t]*=[ \t]*(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_DNF = ("dnf", "-qy", "--disableexcludes=main")


class Dnf(PackageManager):
    name = "dnf"
    # EPEL's packages and SchedMD's have the same names.
    vendors = {"": {"base": "slurm", "scontrol": "slurm", **daemon_packages("RPM")}}  # noqa: RUF012

    def installed(self) -> Dict[str, str]:
        listed = self._runner.run(["rpm", "--query", "--all", "--queryformat=%{NAME} %{VERSION}-%{RELEASE}\n"])
        return dict(re.findall(r"^(\S+) (\S+)$", listed, re.MULTILINE))

    def owner(self, path: str) -> Optional[str]:
        found = self._runner.attempt(["rpm", "--query", "--queryformat=%{NAME}\n", "--file", path])
        return None if found.rc else found.stdout.split()[0]

    def available(self, names: Sequence[str]) -> Dict[str, List[str]]:
        shown = "--queryformat=%{name} %{version}-%{release} %{repoid} %{arch}\n"
        return parse_repoquery(
            self._runner.run([*_DNF, *self._repo_options(), "repoquery", shown, *names]), self._repo_id()
        )

    def pinned(self, name: str, version: str) -> str:
        return f"{name}-{version}"

    def install(self, packages: Sequence[str]) -> None:
        self._dnf("--refresh", "install", *packages)
        self.hold()

    def finish(self, packages: Sequence[str], added: Sequence[str]) -> None:
        """rpm lists a package before its scripts have run, and does not record whether they finished."""
        self.install(packages)
        query = ("repoquery", "--installed", "--queryformat=%{name}\n", *packages)
        needed = self._dnf(*query).split() + self._dnf(*query, "--requires", "--resolve", "--recursive").split()
        # Any other new package was installed by someone else in the meantime.
        to_reinstall = sorted(set(added) & set(needed))
        if to_reinstall:
            self._dnf("reinstall", *to_reinstall)

    def is_example(self, path: str) -> bool:
        """EPEL's packages install their example files at the paths of the real files."""
        differences = self._runner.attempt(["rpm", "--verify", "--nodeps", "--noscripts", "--file", path]).stdout
        edited = re.search(rf"^..5\S+ +(\w )?{re.escape(path)}$", differences, re.MULTILINE)
        return bool(self.owner(path)) and not edited

    def unheld(self) -> List[str]:
        """Skip the slow rpm query if any Slurm package is held, because each installation holds all of them."""
        is_held = any(name.startswith("slurm") for name in excluded_in(read_text(_CONF) or ""))
        return [] if is_held else sorted(self.slurm_packages())

    def hold(self) -> None:
        text = read_text(_CONF) or ""
        held = with_excluded(text, sorted(self.slurm_packages()))
        if held != text:
            write_atomically(_CONF, held)

    def download(self, versions: Mapping[str, str], folder: str) -> None:
        self._download("install", versions, folder, [])

    def download_installed(self, versions: Mapping[str, str], folder: str) -> None:
        # The host's definition of slurm_repository may still point to the old release.
        repos = [self.repository.name] if self.repository else []
        options = [f"--setopt={name}.{option}=true" for name in repos for option in ("enabled", "skip_if_unavailable")]
        for name, version in versions.items():
            # One package at a time, because dnf skips a missing package if it is given several.
            self._download("reinstall", {name: version}, folder, options)

    def unpack(self, files: Sequence[str], root: str) -> None:
        plain = ("--nodeps", "--noscripts", "--notriggers", "--noplugins", "--nosignature", "--excludedocs")
        self._runner.run(["rpm", "--install", f"--root={root}", *plain, *files])

    def test_replacement(self, files: Sequence[str]) -> None:
        self._runner.run([*_DNF, "--disablerepo=*", "--setopt=tsflags=test", "install", *files])

    def replace(self, files: Sequence[str], again: bool) -> None:
        for verb in ("install", "reinstall") if again else ("install",):
            self._runner.run([*_DNF, "--disablerepo=*", verb, *files])
        self.hold()

    def _download(self, verb: str, versions: Mapping[str, str], folder: str, options: Sequence[str]) -> None:
        if self.repository and self.repository.baseurl:
            checks = f"--setopt={_TEMPORARY_REPO_ID}.gpgcheck={int(self.repository.gpgcheck)}"
            options = [*options, checks, f"--setopt={_TEMPORARY_REPO_ID}.gpgkey={self.repository.gpgkey}"]
        packages = map(self.pinned, versions, versions.values())
        self._runner.run(
            [*_DNF, *self._repo_options(), *options, "--downloadonly", f"--destdir={folder}", verb, *packages]
        )

    def _repo_id(self) -> str:
        return "" if not self.repository else _TEMPORARY_REPO_ID if self.repository.baseurl else self.repository.name

    def _repo_options(self) -> List[str]:
        """Return the options that show dnf the current slurm_repository without changing the host's files."""
        if not self.repository:
            return ["--refresh"]
        repo = self._repo_id()
        # Any further URLs are mirrors of the first.
        added = [f"--repofrompath={repo},{url}" for url in self.repository.baseurl.replace(",", " ").split()[:1]]
        return ["--refresh", f"--enablerepo={repo}", f"--setopt={repo}.skip_if_unavailable=false", *added]

    def _dnf(self, *words: str) -> str:
        enabled = [f"--enablerepo={self.repository.name}"] if self.repository else []
        return self._runner.run([*_DNF, *enabled, *words])


def excluded_in(dnf_conf: str) -> List[str]:
    found = _EXCLUDED.search(_sections(dnf_conf)[1])
    return found.group(1).replace(",", " ").split() if found else []


def with_excluded(dnf_conf: str, names: Sequence[str]) -> str:
    """Add the names to `excludepkgs`. dnf combines it with the site's `exclude`, and needs no plugin for it."""
    before, main, after = _sections(dnf_conf)
    excluded = excluded_in(dnf_conf)
    if set(names) <= set(excluded):
        return dnf_conf
    line = f"excludepkgs={','.join(dict.fromkeys([*excluded, *names]))}"
    main, found = _EXCLUDED.subn(lambda _: line, main, count=1)
    return before + (main if found else f"{main.rstrip() or '[main]'}\n{line}\n") + after


def _sections(dnf_conf: str) -> List[str]:
    """Return the text before [main], the [main] section, and the text after it."""
    main = re.search(r"^\[main\].*?(?=^\[|\Z)", dnf_conf, re.MULTILINE | re.DOTALL)
    return [dnf_conf[: main.start()], main.group(), dnf_conf[main.end() :]] if main else ["", "", dnf_conf]


def parse_repoquery(text: str, preferred: str) -> Dict[str, List[str]]:
    """Sort the versions of the `preferred` repository first, then the newest first."""
    rows = [row for row in map(str.split, text.splitlines()) if len(row) == 4 and row[3] != "src"]
    rows.sort(key=lambda row: (row[2] == preferred, [int(part) for part in re.findall(r"\d+", row[1])]), reverse=True)
    found: Dict[str, List[str]] = {}
    for name, version, _, _ in rows:
        found.setdefault(name, []).append(version)
    return found
