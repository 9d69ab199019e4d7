"""The summary with which every operation ends: what changed, what was left, and what to do next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ...module_utils._hostlist import fold

_MAX_LINES = 40


@dataclass
class Summary:
    """An operation runs again for each of its steps, so a line that is added twice counts once."""

    lines: dict[tuple[str, str], None] = field(default_factory=dict)
    hosts_by_change: dict[str, dict[str, None]] = field(default_factory=dict)

    def note(self, *lines: str) -> None:
        self._add("note", lines)

    def left(self, *lines: str) -> None:
        self._add("left", lines)

    def next(self, *lines: str) -> None:
        self._add("next", lines)

    def changed(self, host: str, changes: Iterable[str]) -> None:
        for change in filter(None, changes):
            self.hosts_by_change.setdefault(change, {})[host] = None

    def text(self, check_mode: bool, has_failed: bool) -> str:
        changes = [f"{fold(hosts)}: {change}" for change, hosts in self.hosts_by_change.items()]
        next_steps = self._of("next")
        if has_failed and not next_steps:
            next_steps = ["Read the error below, fix its cause, and run the playbook again."]
        elif check_mode and changes and not has_failed:
            next_steps = ["Run the playbook without --check to make these changes."]
        return "\n".join(
            [
                "SUMMARY",
                *self._of("note"),
                *_section("Would change:" if check_mode else "Changed:", changes),
                *_section("Left:", self._of("left")),
                *_section("Next:", next_steps),
            ]
        )

    def _add(self, kind: str, lines: Iterable[str]) -> None:
        self.lines.update(((kind, line), None) for line in lines if line)

    def _of(self, kind: str) -> list[str]:
        return [line for own, line in self.lines if own == kind]


def _section(heading: str, lines: Sequence[str]) -> list[str]:
    if len(lines) <= 1:
        return [f"{heading} {lines[0] if lines else 'nothing'}"]
    more = [f"and {len(lines) - _MAX_LINES:,} more"] if len(lines) > _MAX_LINES else []
    return [heading, *(f"  - {line}" for line in [*lines[:_MAX_LINES], *more])]
