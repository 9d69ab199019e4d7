"""The limits of associations and QOS, and the usage that the controller counts against each limit."""

import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from .._errors import ParseError
from .._runner import Runner

_MAX_FILTER_NAMES = 200
_ASSOCIATION = re.compile(r"^ClusterName=\S+ Account=(.*?) UserName=(?:(\S*)\((\d+)\))? Partition=(\S*) (.*)", re.M)
_QOS = re.compile(r"^QOS=(.*?)\(\d+\) (.*?) Account Limits=(.*?) User Limits=(.*)", re.M)
_COUNTER = re.compile(r"(?:([^,=]+)=)?(N|[0-9]+)(?:\(([0-9]+)[.0-9]*\))?")
_ABBREVIATIONS = {"PerJob": "PJ", "PerNode": "PN", "PerUser": "PU", "PerAccount": "PA", "MaxWall": "MaxWallPJ"}


class UsageCounter(NamedTuple):
    limit: Optional[int]
    used: int


class LimitRecord(NamedTuple):
    """An association or a QOS, with the text that holds its limits."""

    kind: str  # qos, account or user
    name: str
    text: str

    def counters(self, limit: str) -> Dict[str, UsageCounter]:
        """Return one limit's counters by TRES, or under "" for jobs and time. `limit` is sacctmgr's name."""
        key = re.sub("|".join(_ABBREVIATIONS), lambda match: _ABBREVIATIONS[match.group()], limit)
        found = re.search(rf"(?:^|[ {{]){key}=([^ }}]*)", self.text)
        return {
            tres: UsageCounter(None if value == "N" else int(value), int(used or 0))
            for tres, value, used in _COUNTER.findall(found.group(1) if found else "")
        }


class Counters:
    """The output of `scontrol show assoc_mgr`. A record is parsed only when it is needed."""

    def __init__(self, text: str = "") -> None:
        self._rows = _ASSOCIATION.findall(text)
        self._associations: Dict[Tuple[str, str, str], str] = {}
        self._user_ids: Dict[str, str] = {}
        for account, user, user_id, partition, rest in self._rows:
            self._associations[account.lower(), user.lower(), partition] = rest
            self._user_ids[user.lower()] = user_id
        self._qos = {name.lower(): parts for name, *parts in _QOS.findall(text)}

    def associations(self) -> Iterator[Tuple[str, LimitRecord]]:
        """Yield the account's name and the record of every association."""
        for account, user, user_id, _, text in self._rows:
            yield account, LimitRecord("user", user, text) if user_id else LimitRecord("account", account, text)

    def of_association(self, account: str, user: str, partition: str) -> Iterator[LimitRecord]:
        """Yield the user's association, then each account up to root. PrivateData may hide some of them."""
        account = account.lower()
        own = (self._associations.get((account, user.lower(), name)) for name in (partition, ""))
        text = next(filter(None, own), None)
        if text:
            yield LimitRecord("user", user, text)
        seen = set()
        while account not in seen and (account, "", "") in self._associations:
            seen.add(account)
            text = self._associations[account, "", ""]
            yield LimitRecord("account", account, text)
            parent = re.search(r" ParentAccount=(.*?)\(\d+\) L", text)
            account = parent.group(1).lower() if parent else account

    def of_qos(self, name: str, per: str, account: str, user: str) -> Iterator[LimitRecord]:
        """Yield the QOS, if it exists. A per-account or per-user limit gets that account's or user's counters."""
        if name.lower() not in self._qos:
            return
        text, accounts, users = self._qos[name.lower()]
        if per in ("Account", "User"):
            # 22.05 gives only the user's id.
            user_id = self._user_ids.get(user.lower(), "none")
            who = re.escape(account) if per == "Account" else rf"(?:{re.escape(user)}\(\d+\)|{user_id})"
            found = re.search(rf" {who}=(\{{.*?\}})", accounts if per == "Account" else users, re.IGNORECASE)
            text = found.group(1) if found else ""
        yield LimitRecord("qos", name, text)


def name_filter(option: str, names: Sequence[str]) -> List[str]:
    """Return the argument that restricts a command's output to these names, or nothing if there are many names."""
    # One argument may not exceed 128 KiB, and with so many names the filter saves little.
    return [f"{option}={','.join(names)}"] if len(names) <= _MAX_FILTER_NAMES else []


def read_assoc_mgr(runner: Runner, flags: str, filters: Sequence[str] = ()) -> Counters:
    text = runner.run(["scontrol", "--oneliner", "show", "assoc_mgr", f"flags={flags}", *filters])
    if "Association Manager state" not in text:
        raise ParseError(f"`scontrol show assoc_mgr` printed no state. It began: {text[:200]!r}")
    return Counters(text)
