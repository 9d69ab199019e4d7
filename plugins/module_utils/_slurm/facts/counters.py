"""The limits of associations and QOS with what is used of them, as the controller counts when it admits a job."""

import re
from typing import Collection, Dict, Iterator, NamedTuple, Optional, Tuple

from ..._errors import ParseError
from ..._runner import Runner

_MOST_NAMED = 200
_ASSOCIATION = re.compile(r"^ClusterName=\S+ Account=(.*?) UserName=(?:(\S*)\((\d+)\))? Partition=(\S*) (.*)", re.M)
_QOS = re.compile(r"^QOS=(.*?)\(\d+\) (.*?) Account Limits=(.*?) User Limits=(.*)", re.M)
_COUNTER = re.compile(r"(?:([^,=]+)=)?(N|[0-9]+)(?:\(([0-9]+)[.0-9]*\))?")
_SHORT = {"PerJob": "PJ", "PerNode": "PN", "PerUser": "PU", "PerAccount": "PA", "MaxWall": "MaxWallPJ"}


class Counter(NamedTuple):
    limit: Optional[int]
    used: int


class Record(NamedTuple):
    """Where a limit can be set."""

    kind: str  # qos, account or user
    name: str
    text: str

    def counters(self, limit: str) -> Dict[str, Counter]:
        """By TRES, or under "" for jobs and time. `limit` is sacctmgr's name for it."""
        key = re.sub("|".join(_SHORT), lambda long: _SHORT[long.group()], limit)
        found = re.search(rf"(?:^|[ {{]){key}=([^ }}]*)", self.text)
        return {
            tres: Counter(None if value == "N" else int(value), int(used or 0))
            for tres, value, used in _COUNTER.findall(found.group(1) if found else "")
        }


class Counters:
    """From `scontrol show assoc_mgr`. A record is taken apart only when a job needs it."""

    def __init__(self, text: str = "") -> None:
        self._associations: Dict[Tuple[str, str, str], str] = {}
        self._user_ids: Dict[str, str] = {}
        for account, user, user_id, partition, rest in _ASSOCIATION.findall(text):
            self._associations[account.lower(), user.lower(), partition] = rest
            self._user_ids[user.lower()] = user_id
        self._qos = {name.lower(): parts for name, *parts in _QOS.findall(text)}

    def of_association(self, account: str, user: str, partition: str) -> Iterator[Record]:
        """The user's own, and then each account up to root, as far as PrivateData shows them."""
        account = account.lower()
        own = (self._associations.get((account, user.lower(), name)) for name in (partition, ""))
        text = next(filter(None, own), None)
        if text:
            yield Record("user", user, text)
        seen = set()
        while account not in seen and (account, "", "") in self._associations:
            seen.add(account)
            text = self._associations[account, "", ""]
            yield Record("account", account, text)
            parent = re.search(r" ParentAccount=(.*?)\(\d+\) L", text)
            account = parent.group(1).lower() if parent else account

    def of_qos(self, name: str, per: str, account: str, user: str) -> Iterator[Record]:
        """With the counters of this `Account` or `User`, where the limit is for each of those."""
        if name.lower() not in self._qos:
            return
        text, accounts, users = self._qos[name.lower()]
        if per in ("Account", "User"):
            # 22.05 gives only the user's id.
            user_id = self._user_ids.get(user.lower(), "none")
            who = re.escape(account) if per == "Account" else rf"(?:{re.escape(user)}\(\d+\)|{user_id})"
            found = re.search(rf" {who}=(\{{.*?\}})", accounts if per == "Account" else users, re.IGNORECASE)
            text = found.group(1) if found else ""
        yield Record("qos", name, text)


def read_counters(runner: Runner, users: Collection[str]) -> Counters:
    # One argument may not pass 128 KiB, and with that many users the filter saves little.
    only = [f"users={','.join(sorted(users))}"] if len(users) <= _MOST_NAMED else []
    text = runner.run(["scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc,qos", *only])
    if "Association Manager state" not in text:
        raise ParseError(f"`scontrol show assoc_mgr` printed no state. It began: {text[:200]!r}")
    return Counters(text)
