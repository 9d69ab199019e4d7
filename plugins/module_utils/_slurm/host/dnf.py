"""dnf and rpm."""

import re
from typing import Dict, List, Mapping, Optional, Sequence

from ..._files import write_atomically
from ..daemons.registry import daemon_packages
from .files import read_text
from .package_manager import PackageManager

# The id of slurm_repository while it is only asked. The host may have an older form of it under its own name.
_ASKED = "hpcops-slurm-repository"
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
        return parse_repoquery(self._runner.run([*_DNF, *self._asking(), "repoquery", shown, *names]), self._asked())

    def pinned(self, name: str, version: str) -> str:
        return f"{name}-{version}"

    def install(self, packages: Sequence[str]) -> None:
        self._dnf("--refresh", "install", *packages)
        self.hold()

    def finish(self, packages: Sequence[str], added: Sequence[str]) -> None:
        """rpm lists a package before its scripts have run, and does not note whether they did."""
        self.install(packages)
        query = ("repoquery", "--installed", "--queryformat=%{name}\n", *packages)
        needed = self._dnf(*query).split() + self._dnf(*query, "--requires", "--resolve", "--recursive").split()
        # Any other was added by somebody else meanwhile.
        again = sorted(set(added) & set(needed))
        if again:
            self._dnf("reinstall", *again)

    def is_example(self, path: str) -> bool:
        """EPEL's packages put theirs where the real files go."""
        differences = self._runner.attempt(["rpm", "--verify", "--nodeps", "--noscripts", "--file", path]).stdout
        edited = re.search(rf"^..5\S+ +(\w )?{re.escape(path)}$", differences, re.MULTILINE)
        return bool(self.owner(path)) and not edited

    def unheld(self) -> List[str]:
        """rpm takes long to list its packages, and every installation of ours holds what it adds."""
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
        # The host's own form of slurm_repository may still name the folder of the old release.
        own = [self.repository.name] if self.repository else []
        options = [f"--setopt={name}.{option}=true" for name in own for option in ("enabled", "skip_if_unavailable")]
        for name, version in versions.items():
            # Of several, dnf would pass over one that it cannot find.
            self._download("reinstall", {name: version}, folder, options)

    def unpack(self, files: Sequence[str], root: str) -> None:
        plain = ("--nodeps", "--noscripts", "--notriggers", "--noplugins", "--nosignature", "--excludedocs")
        self._runner.run(["rpm", "--install", f"--root={root}", *plain, *files])

    def replace(self, files: Sequence[str], again: bool) -> None:
        for verb in ("install", "reinstall")[: 1 + again]:
            self._runner.run([*_DNF, "--disablerepo=*", verb, *files])
        self.hold()

    def _download(self, verb: str, versions: Mapping[str, str], folder: str, options: Sequence[str]) -> None:
        if self.repository and self.repository.baseurl:
            checks = f"--setopt={_ASKED}.gpgcheck={int(self.repository.gpgcheck)}"
            options = [*options, checks, f"--setopt={_ASKED}.gpgkey={self.repository.gpgkey}"]
        packages = map(self.pinned, versions, versions.values())
        self._runner.run([*_DNF, *self._asking(), *options, "--downloadonly", f"--destdir={folder}", verb, *packages])

    def _asked(self) -> str:
        return "" if not self.repository else _ASKED if self.repository.baseurl else self.repository.name

    def _asking(self) -> List[str]:
        """The options with which dnf sees slurm_repository as it is now, and leaves the host's files alone."""
        if not self.repository:
            return ["--refresh"]
        own = self._asked()
        # The others would be mirrors of the first.
        added = [f"--repofrompath={own},{url}" for url in self.repository.baseurl.replace(",", " ").split()[:1]]
        return ["--refresh", f"--enablerepo={own}", f"--setopt={own}.skip_if_unavailable=false", *added]

    def _dnf(self, *words: str) -> str:
        enabled = [f"--enablerepo={self.repository.name}"] if self.repository else []
        return self._runner.run([*_DNF, *enabled, *words])


def excluded_in(dnf_conf: str) -> List[str]:
    found = _EXCLUDED.search(_sections(dnf_conf)[1])
    return found.group(1).replace(",", " ").split() if found else []


def with_excluded(dnf_conf: str, names: Sequence[str]) -> str:
    """dnf adds `excludepkgs` to the site's `exclude`, and needs no plugin for it."""
    before, main, after = _sections(dnf_conf)
    excluded = excluded_in(dnf_conf)
    if set(names) <= set(excluded):
        return dnf_conf
    line = f"excludepkgs={','.join(dict.fromkeys([*excluded, *names]))}"
    main, found = _EXCLUDED.subn(lambda _: line, main, count=1)
    return before + (main if found else f"{main.rstrip() or '[main]'}\n{line}\n") + after


def _sections(dnf_conf: str) -> List[str]:
    """What stands before [main], that section, and what follows it."""
    main = re.search(r"^\[main\].*?(?=^\[|\Z)", dnf_conf, re.MULTILINE | re.DOTALL)
    return [dnf_conf[: main.start()], main.group(), dnf_conf[main.end() :]] if main else ["", "", dnf_conf]


def parse_repoquery(text: str, preferred: str) -> Dict[str, List[str]]:
    """The versions in the `preferred` repository come first, and among equals the newest."""
    rows = [row for row in map(str.split, text.splitlines()) if len(row) == 4 and row[3] != "src"]
    rows.sort(key=lambda row: (row[2] == preferred, [int(part) for part in re.findall(r"\d+", row[1])]), reverse=True)
    found: Dict[str, List[str]] = {}
    for name, version, _, _ in rows:
        found.setdefault(name, []).append(version)
    return found
