"""Reads and validates slurm_health_check."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._health_check import MAX_CHECK_SECONDS
from ...module_utils._wording import did_you_mean
from .values import flag

VARIABLE = "slurm_health_check"
# Each entry is a process on the node, and all run at once.
MAX_ENTRIES = 50
MAX_COMMAND = 10_000
_MAX_INTERVAL = 65533
_DEFAULT_TIMEOUT = 20
_CHECKS = ("mounts", "min_free_mb", "commands")


class SiteChecks(NamedTuple):
    mounts: list[str]
    min_free_mb: dict[str, int]
    commands: list[str]


class HealthCheck(NamedTuple):
    interval: int | None  # None means the value in slurm_config, or the default
    timeout: int
    everywhere: SiteChecks
    groups: dict[str, SiteChecks]  # extra checks by inventory group or host


def read_health_check(variables: Mapping[str, object]) -> HealthCheck | None:
    value = variables.get(VARIABLE)
    if not isinstance(value, Mapping):
        try:
            if value == "" or not flag(variables, VARIABLE, False):
                return None
        except InputError as error:
            raise InputError(
                f"{VARIABLE} is {value!r:.200}. Give true, false, or a mapping such as {{mounts: [/home]}}. "
                "A program of your own, such as NHC, belongs in HealthCheckProgram in slurm_config."
            ) from error
        value = {}
    keys = _keys(value, VARIABLE, ("interval", "timeout", *_CHECKS, "groups"))
    groups = keys.get("groups") or {}
    if not isinstance(groups, Mapping):
        raise InputError(f"{VARIABLE}.groups is {groups!r:.200}. Give a mapping such as {{gpu: {{mounts: [/data]}}}}.")
    group_values = {str(name): (f"{VARIABLE}.groups.{name}", checks) for name, checks in groups.items()}
    return HealthCheck(
        _seconds(keys, "interval", _MAX_INTERVAL, ""),
        _seconds(keys, "timeout", MAX_CHECK_SECONDS, ", since slurmd kills the program after 60") or _DEFAULT_TIMEOUT,
        _site_checks(keys, VARIABLE),
        {
            name: _site_checks(_keys(checks or {}, where, _CHECKS), where)
            for name, (where, checks) in group_values.items()
        },
    )


def _keys(value: object, where: str, known: Sequence[str]) -> dict[str, object]:
    if not isinstance(value, Mapping):
        raise InputError(f"{where} is {value!r:.200}. Give a mapping with any of {', '.join(known)}.")
    keys: dict[str, object] = {}
    for written, item in value.items():
        key = str(written).strip().lower().replace("-", "_")
        if key not in known:
            hint = did_you_mean(key, known)
            raise InputError(f"{where} has the key {written}.{hint} The keys are {', '.join(known)}.")
        if key in keys:
            raise InputError(f"{where} has {key} twice. Keep one.")
        keys[key] = item
    return keys


def _number(value: object) -> int | None:
    found = re.fullmatch(r"([0-9]{1,15})(\.0)?", str(value).strip())
    return int(found.group(1)) if found else None


def _seconds(keys: Mapping[str, object], key: str, maximum: int, why: str) -> int | None:
    seconds = _number(keys.get(key))
    if keys.get(key) is not None and not (seconds and seconds <= maximum):
        raise InputError(f"{VARIABLE}.{key} is {keys[key]!r:.200}. Give a number of seconds from 1 to {maximum}{why}.")
    return seconds


def _site_checks(keys: Mapping[str, object], where: str) -> SiteChecks:
    mounts = keys.get("mounts")
    mounts = re.split(r"[,\s]+(?=/)", mounts.strip(", \n")) if mounts and isinstance(mounts, str) else mounts
    return SiteChecks(
        list(dict.fromkeys(_path(path, f"{where}.mounts") for path in _list(mounts, f"{where}.mounts"))),
        _min_free(keys.get("min_free_mb"), f"{where}.min_free_mb"),
        [_command(command, f"{where}.commands") for command in _list(keys.get("commands"), f"{where}.commands")],
    )


def _list(value: object, where: str) -> Sequence[object]:
    items = [] if value is None or value == "" else [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or len(items) > MAX_ENTRIES:
        raise InputError(f"{where} is {value!r:.200}. Give a list of at most {MAX_ENTRIES} entries.")
    return items


def _path(value: object, where: str) -> str:
    path = value.strip() if isinstance(value, str) else ""
    # Refuse a glob, or several paths in one string, because that check would fail on every node.
    if not path.startswith("/") or not path.isprintable() or re.search(r"[*?]|[, ]/", path) or len(path) > 1000:
        raise InputError(f"{where} has {value!r:.200}. Give the absolute path of one folder, such as /home.")
    return os.path.normpath(re.sub("^/+", "/", path))


def _min_free(value: object, where: str) -> dict[str, int]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or len(value) > MAX_ENTRIES:
        raise InputError(f"{where} is {value!r:.200}. Give at most {MAX_ENTRIES} paths, as in {{/tmp: 1000}}.")
    minimums = {}
    for written, size in value.items():
        path, mb = _path(written, where), _number(size)
        if mb is None:
            raise InputError(f"{where} of {path} is {size!r:.200}. Give a whole number of MiB with no unit.")
        if path in minimums:
            raise InputError(f"{where} has {path} twice. Keep one.")
        minimums[path] = mb
    return minimums


def _command(value: object, where: str) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise InputError(f"{where} has {value!r:.200}, which is not a command line. Put each command in quotes.")
    if len(value) > MAX_COMMAND:
        raise InputError(f"{where} has a command of over {MAX_COMMAND:,} characters. Use a script from slurm_files.")
    return value.replace("\r\n", "\n").strip()
