"""Every refusal that applying slurm_reservations would give, once the planned slurm.conf and accounts are live."""

import os
from typing import Any, Mapping, Optional, Sequence

from .._slurm.accounts.database import Database
from .._slurm.client import SlurmClient
from .._slurm.conf.slurm_conf import read_slurm_conf
from .._slurm.reservations.cluster import planned_cluster, read_cluster
from .._slurm.reservations.plan import Plan, make_plan
from .._slurm.reservations.record import read_record
from .._slurm.reservations.request import parse_requests
from .observe import Observed, has_controller


def judge_reservations(
    slurm: SlurmClient,
    seen: Observed,
    entries: Optional[Sequence[Mapping[str, Any]]],
    accounts: Optional[Database],
    now: int,
) -> Plan:
    """`accounts` is the database as this run leaves it, if known. Without `entries`, the run touches none."""
    if entries is None:
        return Plan({}, {}, {}, {}, [])
    path, text, release, _ = seen.planned
    slurm, conf = slurm.using(path), read_slurm_conf(path, text)
    live = read_cluster(slurm, with_accounts=False) if os.path.exists(path) and has_controller(slurm) else None
    associations = {(key.account, key.user) for key in accounts.associations} if accounts else None
    cluster = planned_cluster(conf, release, associations, live)
    plan = make_plan(parse_requests(entries), read_record(os.path.dirname(path)), cluster, now, is_list=True)
    if not live and plan.changes:
        plan.warnings.append("slurmctld does not answer yet, so each reservation is shown as a new one.")
    return plan
