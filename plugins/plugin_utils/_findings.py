"""Merges identical findings from many hosts into one message."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..module_utils._hostlist import fold
from ..module_utils._wording import short_list

_MAX_LISTED = 20


def by_finding(found: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """Take (host, findings) pairs, and return each finding once, prefixed with its hosts."""
    affected = defaultdict(list)
    for host, findings in found:
        for finding in findings:
            affected[finding].append(host)
    return [f"{fold(hosts)}: {finding}" for finding, hosts in affected.items()]


def first_few(names: Sequence[str]) -> str:
    return short_list(names, _MAX_LISTED)
