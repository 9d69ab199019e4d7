"""Remembers why a node was drained when it left slurm.conf, so that it comes back drained."""

import os
import re
from typing import Dict, Mapping

from ..._files import remove_file
from ..._hostlist import fold
from ..._stored_format import StoredFormat
from ..conf.lines import written
from .difference import Change

_FILE = ".hpcops-removed-nodes.json"
_FORMAT: "StoredFormat[Dict[str, str]]" = StoredFormat(
    1, lambda data: dict(data["drains"]), "Remove the file, and drain faulty nodes by hand when you add them again."
)
# site.yml drains the node of a retired host itself, which says nothing about the node's health.
_RETIREMENT = re.compile(r"(^|; )retired \[slurm_node\]$|^retired \[slurm_node\]; ")


def remember(folder: str, change: Change, drains: Mapping[str, str]) -> None:
    """Record those of `drains` whose nodes the change removes."""
    removed = {name: _RETIREMENT.sub("", text) for name, text in drains.items() if name not in change.new.conf.nodes}
    declared = {name for old in change.olds if old for name in old.conf.nodes}
    _write(folder, {**_read(folder), **{name: text for name, text in removed.items() if text and name in declared}})


def returning(folder: str, change: Change) -> Dict[str, str]:
    """Return the reason of each remembered node that the change adds again."""
    old = change.olds[0].conf.nodes if change.olds[0] else {}
    return {name: text for name, text in _read(folder).items() if name in change.new.conf.nodes and name not in old}


def forget_present(folder: str, change: Change) -> None:
    _write(folder, {name: text for name, text in _read(folder).items() if name not in change.new.conf.nodes})


def drain_lines(drains: Mapping[str, str]) -> str:
    """Return lines for slurm.conf that drain the nodes from the moment when slurmctld loads them."""
    plain = {name: re.sub(r'[\s"]+', " ", text).strip() for name, text in drains.items()}
    return "".join(
        f"DownNodes={fold(name for name in plain if plain[name] == text)} State=DRAIN Reason={written(text)}\n"
        for text in sorted(set(plain.values()))
    )


def _read(folder: str) -> Dict[str, str]:
    return _FORMAT.read(os.path.join(folder, _FILE)) or {}


def _write(folder: str, drains: Mapping[str, str]) -> None:
    if not drains:
        remove_file(os.path.join(folder, _FILE))
    elif drains != _read(folder):
        _FORMAT.write(os.path.join(folder, _FILE), {"drains": drains})
