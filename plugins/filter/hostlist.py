"""Filters between host names and Slurm hostlists. Each is documented in the YAML file of its name."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..module_utils import _hostlist
from ..module_utils._errors import InputError
from ..plugin_utils._filters import as_filter


def hostlist_expand(hostlists: Any) -> list[str]:
    items = [hostlists] if isinstance(hostlists, str) else hostlists
    if isinstance(items, Mapping) or not isinstance(items, Iterable):
        raise InputError(f"Give a hostlist or a list of host names, not {hostlists!r}.")
    items = list(items)
    for item in items:
        if not isinstance(item, str):
            raise InputError(f"{item!r} is not a host name. Put a name that is a number in quotes.")
    return _hostlist.expand(",".join(items))


def hostlist_fold(names: Any) -> str:
    return _hostlist.fold(hostlist_expand(names))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"hostlist_expand": as_filter(hostlist_expand), "hostlist_fold": as_filter(hostlist_fold)}
