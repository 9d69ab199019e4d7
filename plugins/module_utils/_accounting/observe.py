"""Read the database and the controller before a change. Either daemon may be stopped or not yet installed."""

import contextlib
import os
import time
from types import MappingProxyType
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Set, Tuple

from .._errors import CommandError, InputError
from .._slurm.accounts.database import Database, read_database
from .._slurm.accounts.fields import ascii_lower
from .._slurm.accounts.removal import InUse, read_jobs_in_use
from .._slurm.budget.audit import audited
from .._slurm.budget.cluster import Audit, BudgetCluster, read_counters
from .._slurm.budget.config import ClusterSetup, live_setup, planned_setup
from .._slurm.budget.stored import budgets_in, readable_notes
from .._slurm.client import SlurmClient
from .._slurm.conf.slurm_conf import SlurmConf, read_slurm_conf
from .._slurm.counters import UsageCounter
from .._slurm.host.files import read_text
from .._slurm.settings import Release
from .._slurm.trial.slurmctld import scratch_conf

Counters = Dict[str, Dict[str, UsageCounter]]

_DATABASE_ADDRESS = ("accountingstoragehost", "accountingstorageport")


class Planned(NamedTuple):
    path: str
    text: str
    release: Optional[Release]  # None if Slurm is not installed and no release is given
    pending: bool  # whether the run changes the controller's files


class ObservedState(NamedTuple):
    cluster: str
    planned: Planned
    before: Optional[ClusterSetup]  # None if Slurm has not been using slurmdbd
    after: ClusterSetup
    tres: Set[str]  # the TRES that the new AccountingStorageTRES tracks
    old_database: Optional[Database]  # None if no slurmdbd answers
    database: Optional[Database]  # the same database, unless the new slurm.conf names another slurmdbd
    database_error: str  # sacctmgr's error message if no slurmdbd answers
    counters: Optional[Counters]  # None if slurmctld has usage data but does not answer
    in_use: InUse
    audits: Mapping[str, Audit] = MappingProxyType({})  # only for the declared budgets


def observe(slurm: SlurmClient, planned: Planned, budgeted: Sequence[str], removes: bool) -> ObservedState:
    """`budgeted` lists the accounts with a declared budget. Jobs are read only if the run `removes` something."""
    # If the release is unknown, assume the oldest supported release.
    release = planned.release or Release(22, 5)
    conf, old_conf = read_slurm_conf(planned.path, planned.text), _current_conf(planned.path)
    cluster = ascii_lower(conf.settings["clustername"])
    with scratch_conf(os.path.dirname(planned.path), planned.text) as scratch:
        clients = [slurm.using(path) for path in ([planned.path] if old_conf else []) + [scratch]]
        controller = next(filter(has_controller, clients), None)
        before = planned_setup(old_conf, release) if old_conf else None
        if controller:
            before = live_setup(controller, controller.settings())
        # If the run changes none of the controller's files, the live settings stay in effect.
        after = before if before and controller and not planned.pending else planned_setup(conf, release)
        before = before if before and before.has_slurmdbd else None
        database, database_error = _first_database(clients, cluster) if before or after.has_slurmdbd else (None, "")
        old_database = database
        if old_conf and any(old_conf.settings.get(key) != conf.settings.get(key) for key in _DATABASE_ADDRESS):
            database = _first_database(clients[-1:], cluster)[0] or database
        accounts = sorted({*budgeted, *(budgets_in(old_database) if old_database else ())})
        counters: Optional[Counters] = None if before and not controller else {}
        audits: Mapping[str, Audit] = {}
        if before and controller and accounts:
            now = int(time.time())
            counters = read_counters(controller, accounts, old_database)
            if old_database:
                live = BudgetCluster(before.config, old_database, counters, now)
                audits = audited(controller, live, readable_notes(old_database, budgeted)).audits
        in_use = read_jobs_in_use(controller) if controller and removes else InUse(set(), {})
    in_use.qos.update(dict.fromkeys(_partition_qos(conf), "a partition names it"))
    tres = _tracked_tres(conf, release)
    return ObservedState(
        cluster, planned, before, after, tres, old_database, database, database_error, counters, in_use, audits
    )


def text_in_place(path: str) -> str:
    text = read_text(path)
    if not text:
        raise InputError(f"There is no {path} yet. Run site.yml without tags first.")
    return text


def _current_conf(path: str) -> Optional[SlurmConf]:
    # This run will repair a missing or broken file, so that is not an error.
    with contextlib.suppress(InputError):
        return read_slurm_conf(path)
    return None


def has_controller(slurm: SlurmClient) -> bool:
    return slurm.runner.find("scontrol") is not None and any(slurm.controllers_up())


def _first_database(clients: Sequence[SlurmClient], cluster: str) -> Tuple[Optional[Database], str]:
    errors = []
    for slurm in clients:
        try:
            return read_database(slurm, cluster), ""
        except CommandError as error:
            errors.append(str(error))
    return None, errors[0]


def _partition_qos(conf: SlurmConf) -> List[str]:
    lists = (each.keys.get(key, "") for each in conf.partitions.values() for key in ("qos", "allowqos", "denyqos"))
    return [name for name in ",".join(lists).lower().split(",") if name not in ("", "all")]


def _tracked_tres(conf: SlurmConf, release: Release) -> Set[str]:
    named = set(conf.settings.get("accountingstoragetres", "").lower().split(",")) - {""}
    implied = {"gres/gpumem", "gres/gpuutil"} if "gres/gpu" in named and release >= Release(23, 2) else set()
    return named | implied
