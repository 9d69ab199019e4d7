"""Parses `slurm_allow`. Each safety check has its own name, so no single entry overrides them all."""

import re
from typing import Dict, Iterable, List, NamedTuple, Set

from ..._errors import InputError
from ..._hostlist import expand

# These entries take a subject after a colon, as in `remove_node:n[1-4]`.
_WITH_SUBJECT = ("remove_node", "remove_partition", "change_node", "shrink", "change")
GUARDED_SETTINGS = (
    *("ClusterName", "StateSaveLocation", "SelectType", "SwitchType", "AuthType", "SlurmdSpoolDir", "TLSType"),
)
_PLAIN = (
    *GUARDED_SETTINGS,
    "SlurmctldPort",
    "SlurmctldHost",
    "enforcement",
    "partial",
    "database",
    "job_submit",
    "older_inventory",
)


class Allowed(NamedTuple):
    entries: List[str]
    subjects: Dict[str, Set[str]]  # by lower-case kind

    def covers(self, kind: str, subject: str = "") -> bool:
        return subject in self.subjects.get(kind.lower(), ())

    def refused(self, kind: str, subjects: Iterable[str]) -> List[str]:
        return [subject for subject in subjects if not self.covers(kind, subject)]


def parse_allow(value: object) -> Allowed:
    """Parse a list, or the single string that `-e slurm_allow=...` gives."""
    items = value if isinstance(value, (list, tuple)) else [] if value is None else [value]
    entries = re.findall(r"(?:[^\s,\[]|\[[^\]]*\]?)+", ",".join(map(_text, items)))
    allowed = Allowed([], {})
    kind = ""
    for entry in entries:
        head, colon, subjects = entry.partition(":")
        if not colon and entry.lower() in map(str.lower, _PLAIN):
            kind, names = entry.lower(), [""]
        elif colon and subjects and head.lower() in _WITH_SUBJECT:
            kind, names = head.lower(), expand(subjects)
        elif not colon and kind in _WITH_SUBJECT and entry.lower() not in _WITH_SUBJECT:
            # This entry continues the hostlist of the previous entry after a comma.
            names, entry = expand(entry), f"{kind}:{entry}"
        else:
            known = ", ".join([*(f"{name}:NAME" for name in _WITH_SUBJECT), *_PLAIN])
            raise InputError(f'slurm_allow has "{entry}". Name each change to allow, as one of: {known}.')
        allowed.entries.append(entry)
        allowed.subjects.setdefault(kind, set()).update(names)
    return allowed


def _text(item: object) -> str:
    # YAML reads `- remove_node: n1`, with a space, as a mapping.
    if isinstance(item, dict):
        return " ".join(f"{kind}:{subject}" for kind, subject in item.items())
    return str(item)
