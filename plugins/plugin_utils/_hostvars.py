"""Reading Ansible's variables, for thousands of hosts too."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from ansible.vars import manager


def plain(value: Any) -> Any:
    """A copy without Ansible's own string and container types, which are slow and may be templated."""
    return json.loads(json.dumps(value))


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
