"""Reading Ansible's variables."""

import json
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from ansible.module_utils.common.collections import is_sequence, is_string
from ansible.template import Templar

from ..module_utils._errors import InputError

OTHERS = "slurm_other_variables"
# Third-party roles also use these names. A name that the site lists in OTHERS is left to those roles.
SITE_VARIABLES = (
    *("slurm_files", "slurm_prolog", "slurm_epilog", "slurm_job_submit_lua", "slurm_private_tmp"),
    *("slurm_health_check", "slurm_reservations"),
)


def other_patterns(others: object) -> Sequence[str]:
    if isinstance(others, list):
        return [str(item) for item in others]
    if others is None or isinstance(others, str):
        return (others or "").replace(",", " ").split()
    raise InputError(f"{OTHERS} is {others!r}. Give a list of names, such as [slurm_user, 'slurm_exporter_*'].")


def plain(value: Any) -> Any:
    """A copy without Ansible's own string and container types, which are slow and may be templated."""
    return json.loads(json.dumps(value))


class Variables(Mapping[str, object]):
    """A task's variables as plain values. Each is templated when it is first asked for.

    `overrides` is an entry of hostvars. Its values take precedence, and are templated with that host's variables.
    """

    def __init__(
        self, templar: Templar, task_vars: Mapping[str, Any], overrides: Mapping[str, object] | None = None
    ) -> None:
        self._templar, self._task_vars, self._overrides = templar, task_vars, overrides or {}
        # Before ansible-core 2.19, `omit` is a placeholder string that stays in the result.
        self._omit = task_vars.get("omit") if is_string(task_vars.get("omit")) else None
        self._read: dict[str, dict[str, object]] = {}

    def __getitem__(self, name: str) -> object:
        if name in SITE_VARIABLES and any(fnmatchcase(name, other) for other in other_patterns(self.get(OTHERS))):
            raise KeyError(name)
        if name not in self._read and name in self._overrides:
            self._read[name] = self._plain_mapping({name: self._overrides[name]})
        elif name not in self._read:
            # Template inside a mapping, so that a variable whose value is `omit` is removed.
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
