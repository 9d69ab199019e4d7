"""Lines of slurm.conf that apply only during an upgrade. Each keeps the line that it replaces in a comment."""

import re
from typing import List, Mapping

from ..change.partition_states import written_in

_MARK = " # for upgrade.yml, in place of: "


def with_settings(text: str, settings: Mapping[str, str]) -> str:
    """A setting that is not in the text is appended. Slurm uses the last value, so it overrides an included file."""
    lines = text.split("\n")
    for key, value in settings.items():
        own = [index for index, line in enumerate(lines) if re.match(rf"\s*{key}\s*=", line, re.IGNORECASE)]
        for index in own:
            lines[index] = _in_place_of(lines[index], f"{key}={value}")
        if not own:
            end = len(lines) if lines[-1] else len(lines) - 1
            lines.insert(end, f"{key}={value}{_MARK}")
    return "\n".join(lines)


def with_partition_states(text: str, states: Mapping[str, str]) -> str:
    lines = text.split("\n")
    changed = (written_in(line.partition(_MARK)[0], states) for line in lines)
    return "\n".join(
        line if new == line.partition(_MARK)[0] else _in_place_of(line, new) for line, new in zip(lines, changed)
    )


def as_before(text: str, key: str = "") -> str:
    """Restore the original lines. With `key`, restore only the lines that begin with that key."""
    lines: List[str] = []
    for line in text.split("\n"):
        _, mark, earlier = line.partition(_MARK.rstrip())
        if not mark or not line.lower().startswith(key.lower()):
            lines.append(line)
        elif earlier.strip():
            lines.append(earlier[1:])
    return "\n".join(lines)


def _in_place_of(line: str, new: str) -> str:
    return new.rstrip("\r") + _MARK + (line.partition(_MARK)[2] if _MARK in line else line)
