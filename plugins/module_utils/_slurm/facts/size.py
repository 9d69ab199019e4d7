"""Limits the size of the facts, because Ansible's run time grows with the number of values that a module returns."""

import base64
import json
import zlib
from typing import Dict, List, Mapping

from ..._errors import InputError

MAX_LISTED = 1000
JOB_LISTS = ("running_jobs", "long_running_jobs", "pending_jobs", "suspended_jobs", "other_jobs")
_OTHER_LISTS = ("nodes.idle", "nodes.problems", "health_check.nodes", "users", "fair_share", "reservations")


def pack(json_text: str) -> str:
    return base64.b64encode(zlib.compress(json_text.encode(), 1)).decode()


def unpack(text: str) -> object:
    return json.loads(zlib.decompress(base64.b64decode(text)))


def cap(facts: Dict[str, object], max_jobs: int) -> None:
    for path in (*JOB_LISTS, *_OTHER_LISTS):
        _truncate(facts, path, max_jobs if path in JOB_LISTS else MAX_LISTED)


def shrink(facts: Dict[str, object], max_bytes: int) -> None:
    """Halve the largest list until the facts fit. Counts stay correct, and `truncated` names the shortened lists."""
    # The last two are truncated last: they describe the entire cluster, whereas the others are rankings.
    weights = {**dict.fromkeys((*JOB_LISTS, *_OTHER_LISTS), 20), "nodes.groups": 1, "partitions": 1}
    if _json_size(facts) > max_bytes:
        # A hostlist that cannot be folded is long, and each partition repeats it.
        for partition in _list_at(facts, "partitions"):
            if isinstance(partition, dict) and len(partition["hostlist"]) > 2000:
                partition["hostlist"] = None
    while _json_size(facts) > max_bytes:
        paths = [path for path in weights if _list_at(facts, path)]
        if not paths:
            raise InputError(f"The counts alone exceed max_kb, which is {max_bytes // 1000}. Raise max_kb.")
        largest = max(paths, key=lambda path: weights[path] * _json_size(_list_at(facts, path)))
        _truncate(facts, largest, len(_list_at(facts, largest)) // 2)


def _list_at(facts: Mapping[str, object], path: str) -> List[object]:
    outer, _, name = path.rpartition(".")
    items = (_mapping(facts, outer) if outer else facts).get(name)
    return items if isinstance(items, list) else []


def _mapping(facts: Mapping[str, object], key: str) -> Dict[str, object]:
    value = facts.get(key)
    return value if isinstance(value, dict) else {}


def _truncate(facts: Dict[str, object], path: str, length: int) -> None:
    items = _list_at(facts, path)
    if len(items) > length:
        _mapping(facts, "truncated").setdefault(path, len(items))
        del items[length:]


def _json_size(value: object) -> int:
    return len(json.dumps(value))
