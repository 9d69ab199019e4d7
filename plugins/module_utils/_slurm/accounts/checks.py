"""Everything that Slurm would reject halfway through, found before the first write."""

from typing import Iterator, List, Mapping, Tuple

from ..._errors import InputError
from ..budget.record import find_record
from ..settings import Release
from .database import ROOT, Database, Key, lineage, usable_qos
from .declared import Declared, suggestion
from .fields import Values, words


def unknown_tres(database: Database, declared: Declared) -> List[Tuple[str, str]]:
    """Each as the TRES and who names it."""
    named = ((key.partition(".")[2], where) for where, values in _all(declared) for key in values if "." in key)
    return [(tres, where) for tres, where in named if tres not in database.tres]


def check_release(release: Release, declared: Declared) -> None:
    for name, values in declared.qos.items():
        lacking = [key.partition(".")[0] for key in values if key.startswith("max_tres_run_mins")]
        lacking += [f"the flag {flag}" for flag in words(values.get("flags", "")) if flag == "Relative"]
        if lacking and release < Release(23, 2):
            raise InputError(f'The QOS "{name}" has {lacking[0]}, which Slurm {release} cannot set. Take it out.')


def check_tree(declared: Declared, parents: Mapping[str, str]) -> None:
    for key, values in declared.associations.items():
        if "parent" not in values:
            continue
        parent = values["parent"]
        if Key(parent) in declared.absent:
            raise InputError(f'The parent of {key}, "{parent}", is declared absent. Give it another parent.')
        if parent != ROOT and parent not in parents:
            raise InputError(
                f'The parent of {key}, "{parent}", is no account.{suggestion(parent, parents)} Declare it.'
            )
        line = lineage(parents, key.account)
        if line[-1] in parents:
            raise InputError(f"The parents of {key} form a loop: {', '.join(line)}. One must lead to root.")


def check_references(database: Database, declared: Declared, associations: Mapping[Key, Values]) -> None:
    """`associations` are as they will be."""
    qos = (database.qos.keys() | declared.qos.keys()) - declared.absent_qos
    for where, values in _all(declared):
        for name in words(",".join(values.get(key, "") for key in ("qos", "default_qos", "preempt"))):
            name = name.lstrip("+-")
            if name not in qos:
                raise InputError(f'The {where} names "{name}", which is no QOS.{suggestion(name, qos)} Declare it.')
    kept = {} if declared.purge_qos else database.qos
    _check_preemption({name: {**kept.get(name, {}), **declared.qos.get(name, {})} for name in qos})
    # A user goes with their last association, but may have others on another cluster.
    elsewhere = database.admin_levels.keys() - {key.user for key in database.associations}
    users = {key.user for key in associations} | elsewhere
    for account, coordinators in declared.coordinators.items():
        for user in sorted(coordinators - users):
            raise InputError(f'The coordinator "{user}" of {Key(account)} is in no account. Add them to its users.')
    for key, values in declared.associations.items():
        known = database.accounts.get(key.account)
        record = find_record(known.records, database.cluster, key.account) if known and not key.user else None
        if record and f"grp_tres_mins.{record.tres}" in values:
            raise InputError(
                f"The {key} has a budget, which sets its grp_tres_mins for {record.tres}. Remove one of the two."
            )


def check_default_qos(database: Database, associations: Mapping[Key, Values], parents: Mapping[str, str]) -> None:
    before = usable_qos(database.associations, database.parents)
    for key, (names, default) in usable_qos(associations, parents).items():
        if default and default not in names and before.get(key) != (names, default):
            raise InputError(
                f'The default QOS of {key} would be "{default}", but its QOS would be {", ".join(sorted(names))}. '
                "Add it to qos, or set another default_qos."
            )


def _check_preemption(qos: Mapping[str, Values]) -> None:
    remaining = {name: set(words(values.get("preempt", ""))) for name, values in qos.items()}
    while remaining:
        looping = {name: victims for name, victims in remaining.items() if not victims.isdisjoint(remaining)}
        if len(looping) == len(remaining):
            raise InputError(f"The QOS {', '.join(sorted(looping))} preempt one another in a loop. Break it.")
        remaining = looping


def _all(declared: Declared) -> Iterator[Tuple[str, Values]]:
    yield from ((f'QOS "{name}"', values) for name, values in declared.qos.items())
    yield from ((str(key), values) for key, values in declared.associations.items() if values)
