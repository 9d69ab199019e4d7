"""Decide which associations and QOS can be removed, and why the others must stay."""

from typing import Dict, Mapping, NamedTuple, Set

from ..._errors import CommandError
from ..client import SlurmClient
from .database import ROOT, Database, Key, path_to_root
from .declared import Declared
from .fields import Values, ascii_lower, words


class InUse(NamedTuple):
    members: Set[Key]  # the accounts and users that have queued or running jobs
    qos: Dict[str, str]  # each QOS that is in use, with the reason


def read_in_use(slurm: SlurmClient) -> InUse:
    try:
        in_use, partitions = read_jobs_in_use(slurm), slurm.partitions()
    except CommandError as error:
        raise CommandError(f"Nothing can be removed without asking the controller what is in use. {error}") from error
    for partition in partitions:
        in_use.qos.update(dict.fromkeys(filter(None, [partition.qos, *partition.listed_qos]), "a partition names it"))
    return in_use


def read_jobs_in_use(slurm: SlurmClient) -> InUse:
    jobs = slurm.runner.run(["squeue", "--all", "--local", "--noheader", "--format=%a|%u|%q"])
    in_use = InUse(set(), {})
    for line in set(ascii_lower(jobs).splitlines()):
        account, user, qos = line.rsplit("|", 2)
        in_use.members.update((Key(account), Key(account, user)))
        in_use.qos[qos] = "it has jobs"
    return in_use


def unwanted_associations(
    database: Database, declared: Declared, in_use: InUse, parents: Mapping[str, str]
) -> Dict[Key, str]:
    """Map each unwanted association to the reason why it must stay, or to "" if it can be removed."""
    unwanted: Dict[Key, str] = {}
    for key in database.associations.keys() - declared.associations.keys() - {Key(ROOT), Key(ROOT, ROOT)}:
        if not (declared.purge_accounts or key in declared.absent or Key(key.account) in declared.absent):
            continue
        has_budget = database.budget_note(key.account)
        if Key(key.account, key.user) in in_use.members:
            unwanted[key] = "it has jobs"
        elif has_budget and Key(key.account) not in declared.associations:
            unwanted[key] = f"{'its account' if key.user else 'it'} has a budget, which must be removed first"
        elif _may_have_a_budget(database, declared, key):
            owner = "its account" if key.user else "it"
            unwanted[key] = f"{owner} has a GrpTRESMins, which may be a budget. Give the account `state: absent`"
        else:
            unwanted[key] = ""
    staying = {key[:2] for key in (*database.associations, *declared.associations) if unwanted.get(key, "stays")}
    for key, reason in unwanted.items():
        default = database.default_accounts.get(key.user)
        if (
            not reason
            and key[:2] in staying
            and key.account == default == declared.default_accounts.get(key.user, default)
        ):
            unwanted[key] = "Slurm cannot remove a part of a user's default account"
    for name in {above for account in dict(staying) for above in path_to_root(parents, account)}:
        if unwanted.get(Key(name)) == "":
            unwanted[Key(name)] = "an account or user under it stays"
    return unwanted


def _may_have_a_budget(database: Database, declared: Declared, key: Key) -> bool:
    """A budget note can be lost permanently, so a purge does not remove an account whose limit may be a budget."""
    account = Key(key.account)
    is_named = account in declared.associations or account in declared.absent
    return not is_named and database.has_limit_like_a_budget(key.account)


def unwanted_qos(
    database: Database, declared: Declared, in_use: InUse, associations: Mapping[Key, Values]
) -> Dict[str, str]:
    """Like `unwanted_associations`, for QOS. `associations` is the state after the planned changes."""
    reasons = dict(in_use.qos)
    for key, values in associations.items():
        for name in words(f"{values.get('qos', '')},{values.get('default_qos', '')}"):
            reasons.setdefault(name.lstrip("+-"), f"the {key} names it")
    for owner, values in declared.qos.items():
        for name in words(values.get("preempt", "")):
            reasons.setdefault(name, f'the QOS "{owner}" preempts it')
    # Another cluster's partitions and jobs may name the QOS, and cannot be seen from here.
    shared = "other clusters share the database" if set(database.clusters) - {database.cluster} else ""
    return {
        name: reasons.get(name, shared)
        for name in database.qos.keys() - declared.qos.keys() - {"normal", *database.grants().values()}
        if declared.purge_qos or name in declared.absent_qos
    }
