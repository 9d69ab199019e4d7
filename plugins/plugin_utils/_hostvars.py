"""Reading Ansible's variables."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.module_utils.common.collections import is_sequence, is_string
from ansible.template import Templar


def plain(value: Any) -> Any:
    """A copy without Ansible's own string and container types, which are slow and may be templated."""
    return json.loads(json.dumps(value))


class Variables(Mapping[str, object]):
    """A task's variables as plain values. Each is templated when it is first asked for.

    `overrides` is an entry of hostvars. It wins, and templates its values as that host's.
    """

    def __init__(
        self, templar: Templar, task_vars: Mapping[str, Any], overrides: Mapping[str, object] | None = None
    ) -> None:
        self._templar, self._task_vars, self._overrides = templar, task_vars, overrides or {}
        # Before ansible-core 2.19, `omit` is a text that stays in the result.
        self._omit = task_vars.get("omit") if is_string(task_vars.get("omit")) else None
        self._read: dict[str, dict[str, object]] = {}

    def __getitem__(self, name: str) -> object:
        if name not in self._read and name in self._overrides:
            self._read[name] = self._plain_mapping({name: self._overrides[name]})
        elif name not in self._read:
            # Inside a mapping, so that a variable whose value is `omit` drops out.
            self._read[name] = self._plain_mapping(self._templar.template({name: self._task_vars[name]}))
        return self._read[name][name]

    def __iter__(self) -> Iterator[str]:
        return iter({*self._task_vars, *self._overrides})

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _plain_mapping(self, mapping: Mapping[str, object]) -> dict[str, object]:
        kept = ((key, value) for key, value in mapping.items() if self._omit is None or value != self._omit)
        return {key: self._plain(value) for key, value in kept}

    def _plain(self, value: Any) -> object:
        """Vaulted text is decrypted, and a date stays a date."""
        if isinstance(value, Mapping):
            return self._plain_mapping(value)
        if is_string(value):
            return str(value)
        return [self._plain(item) for item in value] if is_sequence(value) else value
