"""What the database has and the inventory lacks."""

from collections import Counter
from typing import Iterator, List

from .budget_note import find_note
from .database import MADE_BY_SLURM, Database, Key
from .declared import Declared
from .fields import TEXTS, Values


def find_drift(database: Database, declared: Declared) -> List[str]:
    """A line for each thing. Of a list that is not given, nothing is drift."""
    return [
        *(_associations(database, declared) if declared.has_accounts else ()),
        *(_qos(database, declared) if declared.has_qos else ()),
    ]


def _associations(database: Database, declared: Declared) -> Iterator[str]:
    known = MADE_BY_SLURM.keys() | declared.associations.keys()
    users = Counter(account for account, user in {key[:2] for key in database.associations} if user)
    for key, values in sorted(database.associations.items()):
        if key in known:
            usual = MADE_BY_SLURM.get(key, {})
            own = {name: value for name, value in values.items() if usual.get(name) != value}
            account = None if key.user else database.accounts.get(key.account)
            note = find_note(account.budget_notes, database.cluster, key.account) if account else None
            if note:
                own.pop(f"grp_tres_mins.{note.tres}", None)
            yield from _limits(str(key), own, declared.associations.get(key, {}))
        elif not key.user:
            count = users[key.account]
            yield str(key) + (f", with {count} user{'s' * (count > 1)}" if count else "")
        elif Key(key.account) in known:
            yield str(key)


def _qos(database: Database, declared: Declared) -> Iterator[str]:
    for name, values in sorted(database.qos.items()):
        if name == "normal" or name in declared.qos:
            yield from _limits(f'QOS "{name}"', values, declared.qos.get(name, {}))
        else:
            yield f'QOS "{name}"'


def _limits(owner: str, found: Values, wanted: Values) -> Iterator[str]:
    extra = " ".join(f"{name}={found[name]}" for name in sorted(found.keys() - wanted.keys() - TEXTS))
    if extra:
        yield f"{extra} of {owner}"
