"""Find what is in the database but not in the inventory."""

from collections import Counter
from typing import Iterator, List

from .database import DEFAULT_ASSOCIATIONS, Database, Key
from .declared import Declared
from .fields import TEXTS, Values


def find_drift(database: Database, declared: Declared) -> List[str]:
    """Return one line for each undeclared item. A list that is not given is not compared."""
    database = database.without_grants()
    return [
        *(_associations(database, declared) if declared.has_accounts else ()),
        *(_qos(database, declared) if declared.has_qos else ()),
    ]


def _associations(database: Database, declared: Declared) -> Iterator[str]:
    known = DEFAULT_ASSOCIATIONS.keys() | declared.associations.keys()
    users = Counter(account for account, user in {key[:2] for key in database.associations} if user)
    for key, values in sorted(database.associations.items()):
        if key in known:
            usual = DEFAULT_ASSOCIATIONS.get(key, {})
            own = {name: value for name, value in values.items() if usual.get(name) != value}
            note = None if key.user else database.budget_note(key.account)
            if note:
                own.pop(f"grp_tres_mins.{note.tres}", None)
            yield from _limits(str(key), own, declared.associations.get(key, {}))
        elif not key.user:
            count = users[key.account]
            noun = "users" if count > 1 else "user"
            yield f"{key}, with {count} {noun}" if count else str(key)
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
