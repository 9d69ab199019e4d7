"""Validate the entries of slurm_reservations, or the options of slurm_reservation, and convert them to requests."""

import contextlib
import re
from typing import Dict, Iterator, List, Mapping, NamedTuple, Sequence

from ansible.module_utils.parsing.convert_bool import boolean

from ..._errors import InputError
from ..._hostlist import expand, fold
from ..accounts.declared import suggestion
from ..licenses import license_counts
from ..times import format_duration
from .booking import ALL, AUTOMATIC_FLAGS, HOLDERS, REPEATS, Booking, items, joined
from .times import parse_duration, time_text

KEYS = (
    *("name", "state", "nodes", "node_count", "partition", "start", "end", "duration", "timezone"),
    *(*HOLDERS, "licenses", "flags", "force"),
)
FLAGS = (
    *("MAINT", "IGNORE_JOBS", "OVERLAP", "FLEX", "MAGNETIC", "STATIC", "ANY_NODES", "REPLACE", "REPLACE_DOWN"),
    *("NO_HOLD_JOBS_AFTER_END", "PURGE_COMP", "USER_DELETE", *REPEATS),
)
_KEY_ALIASES = {
    "reservationname": "name",
    "starttime": "start",
    "endtime": "end",
    "nodecnt": "node_count",
    "partitionname": "partition",
    "licences": "licenses",
}
_FLAG_ALIASES = {"MAINTENANCE": "MAINT", "STATIC_ALLOC": "STATIC", "LICENSE_ONLY": "ANY_NODES"}
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:@+-]{0,127}")


class ReservationRequest(NamedTuple):
    booking: Booking  # without its times
    is_present: bool
    force: bool
    start: str = ""  # `start` and `end` are not yet parsed
    end: str = ""
    duration: int = 0
    timezone: str = ""


@contextlib.contextmanager
def reservation_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f'The reservation "{name}": {error}') from error


def parse_requests(entries: Sequence[Mapping[str, object]]) -> List[ReservationRequest]:
    requests: Dict[str, ReservationRequest] = {}
    for position, entry in enumerate(entries, 1):
        keys = {_KEY_ALIASES.get(str(key).lower(), str(key).lower()): value for key, value in entry.items()}
        name = "" if keys.get("name") is None else str(keys["name"]).strip()
        if not _NAME.fullmatch(name) or isinstance(keys["name"], bool):
            raise InputError(
                f'Reservation {position} has the name "{name[:140]}". Give up to 128 letters, digits and _.:@+-.'
            )
        if name in requests:
            raise InputError(f'The reservation "{name}" is listed twice. Keep one entry.')
        with reservation_errors(name):
            if len(keys) < len(entry):
                raise InputError("a key is given twice, in two spellings. Keep one.")
            requests[name] = _request(name, keys)
    return list(requests.values())


def _request(name: str, keys: Mapping[str, object]) -> ReservationRequest:
    for key in sorted(keys.keys() - set(KEYS)):
        raise InputError(f"{key} is not a key.{suggestion(key, KEYS)} The keys are {', '.join(KEYS)}.")
    given = {key: value for key, value in keys.items() if value not in (None, "", [])}
    state = str(given.get("state", "present")).strip().lower()
    if state not in ("present", "absent"):
        raise InputError(f'state is "{state}". Give present or absent.')
    try:
        force = bool(boolean(given.get("force", False)))
    except TypeError as error:
        raise InputError(f"force is {given['force']!r}. Give true or false.") from error
    if state == "absent":
        return ReservationRequest(Booking(name, 0, 0, "", 0, "", "", "", "", "", ""), False, force)
    # A template that renders as empty must not reserve the entire partition.
    if keys.get("nodes") in ("", []):
        raise InputError("nodes is empty. Name at least one node, or remove the key.")
    if "start" not in given:
        raise InputError('it has no start. Give a time, or "now".')
    if ("end" in given) == ("duration" in given):
        raise InputError("give either end or duration.")
    return ReservationRequest(
        _checked(_booking(name, given)),
        True,
        force,
        time_text(given["start"], "start"),
        time_text(given["end"], "end") if "end" in given else "",
        parse_duration(given["duration"], "duration") if "duration" in given else 0,
        str(given.get("timezone", "")).strip(),
    )


def _booking(name: str, given: Mapping[str, object]) -> Booking:
    names = expand(",".join(_scalars(given, "nodes")))
    nodes = ALL if ALL in map(str.upper, names) else fold(names)
    if nodes == ALL and len(names) > 1:
        raise InputError("nodes has ALL and other names. Keep one or the other.")
    count = str(given.get("node_count", 0)).strip()
    if "node_count" in given and not re.fullmatch("[1-9][0-9]{0,6}", count):
        raise InputError(f'node_count is "{count}". Give a whole number, 1 or more.')
    partitions, licenses, flags = _words(given, "partition"), _licenses(given), _flags(given)
    if len(partitions) > 1:
        raise InputError(f"partition is {','.join(partitions)}, but Slurm accepts only one. Use nodes instead.")
    if not nodes and "node_count" not in given:
        if partitions and "ANY_NODES" not in flags:
            nodes = ALL
        elif licenses:
            flags.append("ANY_NODES")
        else:
            raise InputError("it reserves nothing. Give nodes, node_count, partition or licenses.")
    users, groups, accounts = (joined(_words(given, key)) for key in HOLDERS)
    accounts = joined(items(accounts.lower()))
    return Booking(name, 0, 0, nodes, int(count), "".join(partitions), users, groups, accounts, licenses, joined(flags))


def _checked(booking: Booking) -> Booking:
    if booking.nodes and booking.node_count:
        raise InputError("it has both nodes and node_count. Keep one.")
    if not (booking.users or booking.groups or booking.accounts):
        raise InputError("Slurm needs users, groups or accounts. For a maintenance window, give `users: root`.")
    if booking.users and booking.groups:
        raise InputError("Slurm takes users or groups, not both. Keep one.")
    for key in HOLDERS:
        denies = {word.startswith("-") for word in items(getattr(booking, key))}
        if len(denies) > 1 or (key == "groups" and True in denies):
            raise InputError(f"Slurm does not accept a minus in this list of {key}. List only the allowed {key}.")
    if sum(map(booking.has, REPEATS)) > 1:
        raise InputError(f"it can have only one of the flags {', '.join(REPEATS)}.")
    if booking.has("REPLACE", "REPLACE_DOWN") and (not booking.node_count or booking.has("STATIC", "MAINT")):
        raise InputError("REPLACE and REPLACE_DOWN need node_count, and cannot be combined with STATIC or MAINT.")
    if booking.has("ANY_NODES") and booking.node_count:
        raise InputError("with ANY_NODES, Slurm ignores node_count. Name the nodes, or remove one of the two.")
    return booking


def _scalars(given: Mapping[str, object], key: str) -> List[str]:
    value = given.get(key, [])
    values = value if isinstance(value, (list, tuple)) else [value]
    for item in values:
        if not isinstance(item, (str, int)) or isinstance(item, bool):
            raise InputError(f"{key} has {item!r}. Give names, in quotes if YAML reads them as something else.")
    return [str(item) for item in values]


def _words(given: Mapping[str, object], key: str) -> List[str]:
    words = re.findall(r"[^\s,;]+", ",".join(_scalars(given, key)))
    for word in words:
        if key != "flags" and not re.fullmatch(r"-?[^-+=|\"'\x00-\x1f][^=|\"'\x00-\x1f]*", word):
            raise InputError(f"{key} has {word!r}, which is not a name.")
    return words


def _licenses(given: Mapping[str, object]) -> str:
    value = given.get("licenses", [])
    listed = [f"{name}:{count}" for name, count in value.items()] if isinstance(value, Mapping) else value
    counts = license_counts(",".join(_words({"licenses": listed}, "licenses")))
    if len(dict(counts)) < len(counts) or any(not count or re.search(r"[:*]|^[0-9]*$", kind) for kind, count in counts):
        raise InputError(f"licenses is {value!r}. Give each once, with a count of 1 or more, as in {{matlab: 2}}.")
    return joined([f"{kind}:{count}" for kind, count in counts])


def _flags(given: Mapping[str, object]) -> List[str]:
    flags = []
    for word in _words(given, "flags"):
        flag, _, value = word.upper().partition("=")
        flag = _FLAG_ALIASES.get(flag, flag)
        if flag == "TIME_FLOAT":
            raise InputError(
                "TIME_FLOAT is not supported: a fixed start identifies a reservation. Use scontrol instead."
            )
        if flag == "PURGE_COMP":
            flags.append(f"{flag}={format_duration(parse_duration(value or '5', flag))}")
        elif value or flag not in (*FLAGS, *AUTOMATIC_FLAGS):
            raise InputError(f"{word} is not a flag.{suggestion(flag, FLAGS)} The flags are {', '.join(FLAGS)}.")
        elif flag in FLAGS:
            flags.append(flag)
    return flags
