"""Reading Ansible's variables, for thousands of hosts too."""

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible.vars import manager


def plain(value: Any) -> Any:
    """A copy without Ansible's own string and container types, which are slow and may be templated."""
    return json.loads(json.dumps(value))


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
