"""The running controller's settings, and Slurm's release numbers."""

import re
from typing import Dict, List, NamedTuple, Optional

from .._errors import CommandError, InputError, ParseError
from .._runner import Runner


class Release(NamedTuple):
    year: int
    month: int

    def __str__(self) -> str:
        return f"{self.year}.{self.month:02}"


def parse_release(text: str) -> Release:
    """Parse `24.11`, `24.11.5` or `slurm-wlm 24.11.5`."""
    match = re.search(r"(?<![0-9.])([0-9]{2})\.([0-9]{1,2})(?![0-9])", text)
    if not match:
        raise InputError(f'"{text.strip()[:80]}" is not a Slurm release such as 24.11.')
    return Release(int(match.group(1)), int(match.group(2)))


class Settings:
    """The output of `scontrol show config`. Keys match in any letter case."""

    def __init__(self, text: str) -> None:
        self._values: Dict[str, str] = {}
        for key, value in re.findall(r"^(\S+) *= ?(.*)$", text, re.MULTILINE):
            self._values.setdefault(key.lower(), value.strip())
        if "slurm_version" not in self._values:
            raise ParseError(f"`scontrol show config` printed no SLURM_VERSION. It began: {text[:200]!r}")

    def get(self, key: str) -> Optional[str]:
        value = self._values.get(key.lower())
        return None if value in ("", "(null)") else value

    def words(self, key: str) -> List[str]:
        """Split a comma-separated value into lower-case words, leaving out `none`."""
        return [word for word in (self.get(key) or "").lower().split(",") if word not in ("", "none")]

    @property
    def release(self) -> Release:
        return parse_release(self._values["slurm_version"])

    @property
    def has_slurmdbd(self) -> bool:
        return self.get("AccountingStorageType") == "accounting_storage/slurmdbd"


def read_settings(runner: Runner) -> Settings:
    result = runner.attempt(["scontrol", "show", "config"])
    if result.rc:
        raise CommandError(f"The Slurm controller does not answer. {result.error()}")
    return Settings(result.stdout)
