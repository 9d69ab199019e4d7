"""Find everything that Slurm would reject partway through a change, before the first write."""

from typing import Iterator, List, Mapping, Optional, Tuple

from ..._errors import InputError
from ..settings import Release
from .budget_note import BudgetNote
from .database import ROOT, Database, Key, path_to_root, usable_qos
from .declared import Declared, suggestion
from .fields import Values, words

# The first release that supports a QOS setting, or one value of a setting. 22.05 supports everything not listed.
_FIRST_RELEASE = {
    ("flags", "Relative"): Release(23, 11),
    # Earlier releases store these two limits, as MaxTRESRunMinsPA and MaxTRESRunMinsPU, but do not enforce them.
    ("max_tres_run_mins_per_account", ""): Release(24, 5),
    ("max_tres_run_mins_per_user", ""): Release(24, 5),
    ("preempt_mode", "priority"): Release(25, 5),
}


def unknown_tres(database: Database, declared: Declared) -> List[Tuple[str, str]]:
    """Return each TRES that Slurm does not track, with the account, user or QOS that has a limit on it."""
    named = (
        (key.partition(".")[2], where) for where, values in _declared_settings(declared) for key in values if "." in key
    )
    return [(tres, where) for tres, where in named if tres not in database.tres]


def check_tres(database: Database, declared: Declared) -> None:
    for tres, where in unknown_tres(database, declared):
        raise InputError(
            f'The {where} has a limit on "{tres}", which Slurm does not track.{suggestion(tres, database.tres)} '
            "A GPU, a licence or another GRES must be in AccountingStorageTRES."
        )


def check_release(release: Release, declared: Declared) -> None:
    for name, values in declared.qos.items():
        for key, value in sorted(values.items()):
            setting = key.partition(".")[0]
            for word in ("", *words(value)) if value else ():
                first = _FIRST_RELEASE.get((setting, word), release)
                if release < first:
                    what = f"{word} in its {setting}" if word else setting
                    raise InputError(
                        f'The QOS "{name}" has {what}, which needs Slurm {first} or later, '
                        f"and this is {release}. Remove the setting, or upgrade Slurm."
                    )


def without_unenforced_limits(release: Release, database: Database) -> Database:
    """Drop the limits that this release stores but never enforces, so that no plan tries to clear them."""

    def applies(key: str) -> bool:
        return release >= _FIRST_RELEASE.get((key.partition(".")[0], ""), release)

    qos = {name: {key: value for key, value in own.items() if applies(key)} for name, own in database.qos.items()}
    return database._replace(qos=qos)


def check_tree(declared: Declared, parents: Mapping[str, str]) -> None:
    for key, values in declared.associations.items():
        if "parent" not in values:
            continue
        parent = values["parent"]
        if Key(parent) in declared.absent:
            raise InputError(f'The parent of {key}, "{parent}", is declared absent. Choose another parent.')
        if parent != ROOT and parent not in parents:
            raise InputError(
                f'The parent of {key}, "{parent}", is not an account.{suggestion(parent, parents)} Declare it.'
            )
        line = path_to_root(parents, key.account)
        if line[-1] in parents:
            raise InputError(f"The parents of {key} form a loop: {', '.join(line)}. One must lead to root.")


def check_references(database: Database, declared: Declared, associations: Mapping[Key, Values]) -> None:
    """`associations` is the state after the planned changes."""
    qos = (database.qos.keys() | declared.qos.keys()) - declared.absent_qos
    for where, values in _declared_settings(declared):
        for name in words(",".join(values.get(key, "") for key in ("qos", "default_qos", "preempt"))):
            name = name.lstrip("+-")
            if name not in qos:
                raise InputError(f'The {where} names "{name}", which is not a QOS.{suggestion(name, qos)} Declare it.')
    kept = {} if declared.purge_qos else database.qos
    _check_preemption({name: {**kept.get(name, {}), **declared.qos.get(name, {})} for name in qos})
    # A user is deleted with their last association, but may have associations on another cluster.
    elsewhere = database.admin_levels.keys() - {key.user for key in database.associations}
    users = {key.user for key in associations} | elsewhere
    for account, coordinators in declared.coordinators.items():
        for user in sorted(coordinators - users):
            raise InputError(
                f'The coordinator "{user}" of {Key(account)} is in no account. Add the user to an account.'
            )
    for key, values in declared.associations.items():
        check_no_budget_conflict(key, values, None if key.user else database.budget_note(key.account))


def check_no_budget_conflict(key: Key, values: Values, note: Optional[BudgetNote]) -> None:
    if note and f"grp_tres_mins.{note.tres}" in values:
        raise InputError(
            f"The {key} has a budget, which sets its grp_tres_mins for {note.tres}. Remove one of the two."
        )


def check_default_qos(database: Database, associations: Mapping[Key, Values], parents: Mapping[str, str]) -> None:
    before = usable_qos(database.associations, database.parents)
    for key, (names, default) in usable_qos(associations, parents).items():
        if default and default not in names and before.get(key) != (names, default):
            raise InputError(
                f'The default QOS of {key} would be "{default}", but its QOS would be {", ".join(sorted(names))}. '
                "Add the default QOS to qos, or set another default_qos."
            )


def _check_preemption(qos: Mapping[str, Values]) -> None:
    remaining = {name: set(words(values.get("preempt", ""))) for name, values in qos.items()}
    while remaining:
        looping = {name: victims for name, victims in remaining.items() if not victims.isdisjoint(remaining)}
        if len(looping) == len(remaining):
            raise InputError(f"The QOS {', '.join(sorted(looping))} preempt one another in a loop. Break the loop.")
        remaining = looping


def _declared_settings(declared: Declared) -> Iterator[Tuple[str, Values]]:
    yield from ((f'QOS "{name}"', values) for name, values in declared.qos.items())
    yield from ((str(key), values) for key, values in declared.associations.items() if values)
