"""Filters between host names and Slurm hostlists. Each is documented in the YAML file of its name."""

from collections.abc import Callable, Iterable, Mapping

from ..module_utils import _hostlist
from ..module_utils._errors import InputError
from ..plugin_utils._filters import as_filter


def hostlist_expand(hostlists: object) -> list[str]:
    items = [hostlists] if isinstance(hostlists, str) else hostlists
    if isinstance(items, Mapping) or not isinstance(items, Iterable):
        raise InputError(f"Give a hostlist or a list of host names, not {hostlists!r}.")
    names = list(items)
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"{name!r} is not a host name. Put a name that is a number in quotes.")
    return _hostlist.expand(",".join(names))


def hostlist_fold(names: object) -> str:
    return _hostlist.fold(hostlist_expand(names))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"hostlist_expand": as_filter(hostlist_expand), "hostlist_fold": as_filter(hostlist_fold)}
