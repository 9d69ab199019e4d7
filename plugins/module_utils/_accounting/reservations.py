"""Predict whether applying slurm_reservations would fail once the planned slurm.conf and accounts are live."""

import os
from typing import Any, Mapping, Optional, Sequence

from .._slurm.accounts.database import Database
from .._slurm.client import SlurmClient
from .._slurm.conf.slurm_conf import read_slurm_conf
from .._slurm.reservations.cluster import planned_cluster, read_cluster
from .._slurm.reservations.plan import ReservationPlan, make_plan
from .._slurm.reservations.record import read_record
from .._slurm.reservations.request import parse_requests
from .observe import ObservedState, has_controller


def judge_reservations(
    slurm: SlurmClient,
    observed: ObservedState,
    entries: Optional[Sequence[Mapping[str, Any]]],
    accounts: Optional[Database],
    now: int,
) -> ReservationPlan:
    """`accounts` is the database after this run, if known. If `entries` is None, the run changes no reservation."""
    if entries is None:
        return ReservationPlan({}, {}, {}, {}, [])
    path, text, release, _ = observed.planned
    slurm, conf = slurm.using(path), read_slurm_conf(path, text)
    live = read_cluster(slurm, with_accounts=False) if os.path.exists(path) and has_controller(slurm) else None
    associations = {(key.account, key.user) for key in accounts.associations} if accounts else None
    cluster = planned_cluster(conf, release, associations, live)
    plan = make_plan(parse_requests(entries), read_record(os.path.dirname(path)), cluster, now, is_list=True)
    if not live and plan.changes:
        plan.warnings.append("slurmctld does not answer yet, so each reservation is shown as a new one.")
    return plan
