"""Reading Ansible's variables, for thousands of hosts too."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible.module_utils.common.collections import is_sequence, is_string
from ansible.template import Templar
from ansible.vars import manager


def plain(value: Any) -> Any:
    """A copy without Ansible's own string and container types, which are slow and may be templated."""
    return json.loads(json.dumps(value))


class Variables(Mapping[str, object]):
    """A task's variables as plain values. Each is templated when it is first asked for."""

    def __init__(self, templar: Templar, task_vars: Mapping[str, Any]) -> None:
        self._templar, self._task_vars = templar, task_vars
        # Before ansible-core 2.19, `omit` is a text that stays in the result.
        self._omit = task_vars.get("omit") if is_string(task_vars.get("omit")) else None
        self._read: dict[str, dict[str, object]] = {}

    def __getitem__(self, name: str) -> object:
        if name not in self._read:
            # Inside a mapping, so that a variable whose value is `omit` drops out.
            self._read[name] = self._plain_mapping(self._templar.template({name: self._task_vars[name]}))
        return self._read[name][name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._task_vars)

    def __len__(self) -> int:
        return len(self._task_vars)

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


class SharedValues:
    """Reads a group's value once for all its hosts, when the first has shown that it holds no template."""

    def __init__(self) -> None:
        # By the id of the value as written, which no other takes while it is held here.
        self._constant: dict[int, tuple[Any, Any]] = {}

    def read(self, variables: Mapping[str, Any], name: str, parse: Callable[[Any], Any]) -> Any:
        """One host's variable as parsed, or None. One that is set but refers to an undefined one still fails."""
        if name not in variables:
            return None
        written = getattr(variables, "_vars", variables)[name]
        if id(written) in self._constant:
            return self._constant[id(written)][1]
        value = variables[name]
        parsed = parse(value)
        if value == written:
            self._constant[id(written)] = written, parsed
        return parsed


@contextlib.contextmanager
def reading_many_hosts() -> Iterator[None]:
    """Spare Ansible the cleaning of facts for hosts that have none.

    For each host it lists the connection plugins on disk, which is half the time of reading its variables. The result
    is the same without, and the change lasts only for this block in one task's process.
    """
    clean = getattr(manager, "clean_facts", None)
    if clean:
        manager.clean_facts = lambda facts: clean(facts) if facts else {}
    try:
        yield
    finally:
        if clean:
            manager.clean_facts = clean
