"""Read one cluster's part of Slurm's database, with a fixed number of commands."""

import contextlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, FrozenSet, Iterator, List, Mapping, NamedTuple, Optional, Set, Tuple

from ..._errors import ParseError, RefusedError
from ..client import SlurmClient
from . import fields
from .budget_note import QOS_HOLDER, BudgetNote, find_note, has_note, split_description, with_note
from .fields import Field, Values, ascii_lower, trimmed
from .transactions import last_descriptions_with_notes

ROOT = "root"
QOS_KEYS = ("qos", "default_qos")
_BUDGET_LIMITS = ("grp_tres_mins.cpu", "grp_tres_mins.billing")


class Key(NamedTuple):
    """The key of an association, in lower case. An account's own association has no user."""

    account: str
    user: str = ""
    partition: str = ""

    def __str__(self) -> str:
        if not self.user:
            return f'account "{self.account}"'
        return f'user "{self.user}" of account "{self.account}"' + (self.partition and f" in {self.partition}")


# The associations that Slurm creates for a new cluster.
DEFAULT_ASSOCIATIONS: Mapping[Key, Values] = {Key(ROOT): {"qos": "normal"}, Key(ROOT, ROOT): {}}


class Account(NamedTuple):
    """The account data that all clusters share."""

    description: str
    organization: str
    budget_notes: str  # stored at the end of the description
    coordinators: Set[str]  # includes the coordinators inherited from parent accounts


class Database(NamedTuple):
    cluster: str
    clusters: List[str]
    associations: Dict[Key, Values]  # each association's own settings, without inherited settings
    parents: Dict[str, str]  # by account, for every account on the cluster except root
    accounts: Dict[str, Account]
    default_accounts: Dict[str, str]
    admin_levels: Dict[str, str]  # has an entry for every user
    spellings: Dict[str, str]  # each user name in its original case, for a database that preserves case
    qos: Dict[str, Values]
    tres: Set[str]
    lost_notes: FrozenSet[str] = frozenset()  # the accounts whose budget note exists only in slurmdbd's log

    def budget_note(self, account: str) -> Optional[BudgetNote]:
        known = self.accounts.get(account)
        return find_note(known.budget_notes, self.cluster, account) if known else None

    def has_limit_like_a_budget(self, account: str) -> bool:
        own = self.associations.get(Key(account), {})
        limits = {**own, **self.qos.get(own["qos"], {})} if own.get("qos") == self.grant_qos(account) else own
        return account != ROOT and not limits.keys().isdisjoint(_BUDGET_LIMITS)

    def limit(self, holder: str, tres: str) -> Optional[int]:
        """Return the GrpTRESMins of an account, or of a grant's QOS."""
        is_qos = holder.startswith(QOS_HOLDER)
        values = self.qos.get(holder[len(QOS_HOLDER) :]) if is_qos else self.associations.get(Key(holder))
        minutes = (values or {}).get(f"grp_tres_mins.{tres}")
        return int(minutes) if minutes else None

    def grant_qos(self, account: str) -> str:
        """All clusters of a database share a QOS and its limit, so the name includes the cluster."""
        return f"grant-{self.cluster}-{account}"

    def grants(self) -> Dict[str, str]:
        """Return the QOS of each account that has a grant."""
        named = ((name, self.grant_qos(name)) for name in self.parents if self.grant_qos(name) in self.qos)
        notes = {name: account.budget_notes for name, account in self.accounts.items()}
        return {
            name: qos for name, qos in named if " qos=" in notes.get(name, "") and has_note(notes[name], self.cluster)
        }

    def without_grants(self) -> "Database":
        """Return the database without what grants have added, which no inventory declares."""
        grants, associations = self.grants(), dict(self.associations)
        granted = set(grants.values())
        for key in (key for key, own in self.associations.items() if own.get("qos") in granted):
            associations[key] = {name: value for name, value in associations[key].items() if name not in QOS_KEYS}
        qos = {name: values for name, values in self.qos.items() if name not in grants.values()}
        return self._replace(associations=associations, qos=qos)


def cluster_name(slurm: SlurmClient, given: Optional[str]) -> str:
    return fields.parse_value(fields.name, given or slurm.settings().get("ClusterName"), "cluster")


def new_database(cluster: str) -> Database:
    """Return the database as slurmdbd creates it, before the cluster is added."""
    tres = {"cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"}
    return Database(cluster, [], {}, {}, {}, {}, {ROOT: "administrator"}, {ROOT: ROOT}, {"normal": {}}, tres)


def read_database(slurm: SlurmClient, cluster: str) -> Database:
    cluster_filter = f"cluster={cluster}"
    queries = [
        (["cluster"], ["Cluster"]),
        (
            ["association", cluster_filter, "woplimits", "withrawqos"],
            ["Account", "User", "Partition", "ParentName", *_columns(fields.ASSOCIATION)],
        ),
        (["association", cluster_filter, "onlydefaults", "wolimits"], ["User", "Account"]),
        (["account"], ["Account", "Description"]),
        (["account", "withcoord"], ["Account", "Coordinators", "Organization"]),
        (["user"], ["User", "AdminLevel"]),
        (["qos"], ["Name", *_columns(fields.QOS), "Description"]),
        (["tres"], ["Type", "Name"]),
    ]
    # Before 23.02, each command spends most of its time waiting for network timers, so run them in parallel.
    with ThreadPoolExecutor(len(queries)) as pool:
        tables = list(pool.map(lambda query: slurm.show(*query), queries))
    clusters, associations, defaults, descriptions, accounts, users, qos, tres = tables
    described = _descriptions(descriptions, [row[0] for row in accounts])
    database = Database(
        cluster=cluster,
        clusters=[row[0] for row in clusters],
        associations={
            Key(*map(ascii_lower, row[:3])): fields.parse_printed(fields.ASSOCIATION, row[4:]) for row in associations
        },
        parents={ascii_lower(row[0]): ascii_lower(row[3]) for row in associations if row[3] and not row[1]},
        accounts=dict(_accounts(accounts, described)),
        default_accounts={ascii_lower(user): ascii_lower(account) for user, account in defaults if user},
        admin_levels={ascii_lower(user): level.lower() for user, level in users},
        spellings={ascii_lower(user): user for user, _ in users},
        qos={
            ascii_lower(row[0]): {**fields.parse_printed(fields.QOS, row[1:-1]), "description": trimmed(row[-1])}
            for row in qos
        },
        tres={f"{kind}/{name}".rstrip("/").lower() for kind, name in tres},
    )
    return _with_lost_notes(slurm, database)


def _with_lost_notes(slurm: SlurmClient, database: Database) -> Database:
    """Recover notes lost when a description was replaced. The last logged note is used if it matches the limit."""
    cluster, accounts = database.cluster, dict(database.accounts)
    without_note = [
        name
        for name, account in accounts.items()
        if database.has_limit_like_a_budget(name) and not has_note(account.budget_notes, cluster)
    ]
    logged = last_descriptions_with_notes(slurm, cluster) if without_note else {}
    lost = set()
    for name in without_note:
        with contextlib.suppress(ParseError, RefusedError):
            note = find_note(logged.get(name, ""), cluster, name)
            if note and database.limit(note.holder(name), note.tres) == note.limit:
                notes = with_note(accounts[name].budget_notes, cluster, note)
                accounts[name] = accounts[name]._replace(budget_notes=notes)
                lost.add(name)
    return database._replace(accounts=accounts, lost_notes=frozenset(lost))


def path_to_root(parents: Mapping[str, str], account: str) -> List[str]:
    """Return the account and its ancestors. The list ends at root, or before the first repeat if there is a loop."""
    line = [account]
    while line[-1] in parents and parents[line[-1]] not in line:
        line.append(parents[line[-1]])
    return line


def usable_qos(
    associations: Mapping[Key, Values], parents: Mapping[str, str]
) -> Dict[Key, Tuple[Set[str], Optional[str]]]:
    """Return each association's QOS list and default QOS, including inherited values."""
    depths = {account: len(path_to_root(parents, account)) for account in {key.account for key in associations}}
    usable: Dict[Key, Tuple[Set[str], Optional[str]]] = {}
    for key in sorted(associations, key=lambda key: (depths[key.account], bool(key.user))):
        names, default = usable.get(Key(key.account if key.user else parents.get(key.account, "")), (set(), None))
        own = fields.words(associations[key].get("qos", ""))
        if own:
            names = {name for name in own if name[0] not in "+-"} or names
            names = (names | {name[1:] for name in own if name[0] == "+"}) - {n[1:] for n in own if n[0] == "-"}
        usable[key] = names, associations[key].get("default_qos") or default
    return usable


def _columns(table: Mapping[str, Field]) -> List[str]:
    return [field.slurm for field in table.values()]


def _descriptions(rows: List[List[str]], names: List[str]) -> Dict[str, str]:
    """Rejoin multi-line descriptions, where a line with `|` looks like a row. `names` has the real rows, in order."""
    counts, previous = Counter(name for name, _ in rows), dict(zip(names, ["", *names]))
    descriptions: Dict[str, str] = {}
    account = ""
    for name, text in rows:
        if not account or (name in previous and (counts[name] == 1 or previous[name] == account)):
            account, descriptions[name] = name, text
        else:
            descriptions[account] += f"\n{name}|{text}"
    return descriptions


def _accounts(rows: List[List[str]], described: Mapping[str, str]) -> Iterator[Tuple[str, Account]]:
    for name, coordinators, organization in rows:
        description, budget_notes = split_description(described.get(name, ""))
        yield (
            ascii_lower(name),
            Account(trimmed(description), trimmed(organization), budget_notes, set(fields.words(coordinators.lower()))),
        )
