"""dnf and rpm."""

import re
from typing import Dict, List, Optional, Sequence

from ..daemons.registry import daemon_packages
from .package_manager import PackageManager

# The id of slurm_repository while it is only asked. The host may have an older form of it under its own name.
_ASKED = "hpcops-slurm-repository"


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
        own, options = "", []
        if self.repository:
            own = _ASKED if self.repository.baseurl else self.repository.name
            options = [f"--enablerepo={own}", f"--setopt={own}.skip_if_unavailable=false"]
            # The others would be mirrors of the first.
            options += [f"--repofrompath={own},{url}" for url in self.repository.baseurl.replace(",", " ").split()[:1]]
        shown = "--queryformat=%{name} %{version}-%{release} %{repoid} %{arch}\n"
        return parse_repoquery(self._runner.run(["dnf", "-qy", "--refresh", *options, "repoquery", shown, *names]), own)

    def pinned(self, name: str, version: str) -> str:
        return f"{name}-{version}"

    def install(self, packages: Sequence[str]) -> None:
        self._dnf("--refresh", "install", *packages)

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

    def _dnf(self, *words: str) -> str:
        enabled = [f"--enablerepo={self.repository.name}"] if self.repository else []
        return self._runner.run(["dnf", "-qy", *enabled, *words])


def parse_repoquery(text: str, preferred: str) -> Dict[str, List[str]]:
    """The versions in the `preferred` repository come first, and among equals the newest."""
    rows = [row for row in map(str.split, text.splitlines()) if len(row) == 4 and row[3] != "src"]
    rows.sort(key=lambda row: (row[2] == preferred, [int(part) for part in re.findall(r"\d+", row[1])]), reverse=True)
    found: Dict[str, List[str]] = {}
    for name, version, _, _ in rows:
        found.setdefault(name, []).append(version)
    return found
