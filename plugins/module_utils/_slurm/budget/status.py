"""Where each budget stands, and when it runs out."""

import time
from fractions import Fraction
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..._decimal_text import decimal_text
from ..._errors import ParseError, RefusedError
from ..accounts.budget_note import BudgetNote, find_note, has_note
from ..accounts.database import Key, read_database
from ..accounts.fields import ascii_lower
from ..client import SlurmClient
from ..settings import Settings
from . import guards, minutes
from .audit import audited
from .cluster import Audit, Cluster, read_counters
from .config import BudgetConfig, live_config, live_shares
from .records import Sums, read_sums
from .shares import SHARED
from .weights import parse_weights

_DAY = 86400
_HORIZON_DAYS = 36525
_REPLACED = (
    'The description of account "{}" was replaced, so its budget is read from slurmdbd\'s log. '
    "Set the budget again, which puts its note back."
)


class Note(NamedTuple):
    account: Optional[str]
    text: str
    left_out: bool = False  # the account has a budget that cannot be given


def read_budgets(slurm: SlurmClient, days: int) -> Tuple[List[Dict[str, object]], List[Note]]:
    settings = slurm.settings()
    if not settings.has_slurmdbd:
        return [], []
    name = ascii_lower(settings.get("ClusterName") or "")
    if not _has_budgets(slurm, name):
        return [], []
    database = read_database(slurm, name)
    budgets, warnings = {}, []
    for account, known in sorted(database.accounts.items()):
        try:
            note = find_note(known.budget_notes, database.cluster, account)
        except (ParseError, RefusedError) as error:
            # One account's note must not keep the others out of the report.
            warnings.append(Note(account, str(error), left_out=True))
        else:
            budgets.update({account: note} if note else {})
    if not budgets:
        return [], warnings
    config = live_config(settings, slurm.partitions())
    now = int(time.time())
    cluster = audited(slurm, Cluster(config, database, read_counters(slurm, list(budgets)), now), budgets)
    warnings += [Note(account, text) for account, audit in cluster.audits.items() for text in audit.warnings]
    warnings += [Note(account, _REPLACED.format(account)) for account in sorted(database.lost_notes)]
    history = read_sums(slurm, cluster, now - days * _DAY)
    free = _free_shares(slurm, settings, config)
    reachable = guards.reachable_qos(cluster)
    results = []
    for account, note in budgets.items():
        if account in cluster.counters and Key(account) in cluster.database.associations:
            results.append(budget_status(cluster, account, note, reachable[account], history, days, free))
        elif settings.words("PrivateData"):
            text = f"PrivateData hides the usage of {account} from this user. Its budget is left out."
            warnings.append(Note(account, text, left_out=True))
    return results, warnings


def budget_status(
    cluster: Cluster,
    account: str,
    stored: BudgetNote,
    qos: Set[str],
    history: Sums,
    days: int,
    free: Sequence[str] = (),
) -> Dict[str, object]:
    """`free` are the partitions whose shards or MPS cost nothing."""
    audit, counter = minutes.audit_of(cluster, account, stored), cluster.used(account, stored.tres)
    note, used, next_reset = audit.note, audit.minutes, cluster.resets[1]
    limit = cluster.limit(account, note.tres)
    problems = [problem.message for problem in guards.setting_problems(cluster.config)]
    problems += [problem.message for problem in guards.qos_problems(cluster, qos, account, note.tres)]
    problems += [*_drift(cluster, note, limit), *_doubts(cluster, audit, counter)]
    if free and note.tres == "billing":
        problems.append(f"Shards or MPS in {', '.join(free)} cost nothing, for lack of a weight. Run site.yml.")
    limit = note.limit if limit is None else limit

    start = cluster.now - days * _DAY
    per_day = Fraction(0)
    # Billing from before the budget may have been counted with other weights.
    if note.tres == "cpu" or stored.since <= start:
        per_day = Fraction(history.get((account, note.tres), 0), 60 * days)
    if note.since > start:
        per_day = max(per_day, Fraction((used - note.minutes) * _DAY, max(cluster.now - note.since, _DAY)))
    runs_out = None
    if used >= limit:
        runs_out = cluster.now
    elif limit - used < per_day * _HORIZON_DAYS:
        runs_out = cluster.now + int((limit - used) * _DAY / per_day)
    return {
        **minutes.balance(account, note, limit, used),
        "limit": {"tres": note.tres, "minutes": limit, "used_minutes": counter},
        "daily_spend": decimal_text(per_day * note.price / 60),
        "runs_out": None if next_reset and runs_out and next_reset <= runs_out else _date(runs_out),
        "resets": _date(next_reset),
        "enforced": not problems,
        "problems": problems,
        "notes": list(audit.warnings),
    }


def _drift(cluster: Cluster, note: BudgetNote, limit: Optional[int]) -> Iterator[str]:
    wanted = note.limit
    if limit != wanted:
        found = "not set" if limit is None else f"{limit} minutes"
        yield f"The limit is {found}, and the amount comes to {wanted} minutes. Set the budget again."
    unweighted = ", ".join(partition.name for partition in cluster.config.partitions if not partition.weights)
    if unweighted and note.tres == "billing":
        yield f"Jobs in {unweighted} cost next to nothing, for lack of TRESBillingWeights."


def _doubts(cluster: Cluster, audit: Audit, used: int) -> Iterator[str]:
    note = audit.note
    if audit.causes:
        yield (
            f"{' '.join(audit.causes)} These figures leave that as it was, but Slurm goes by its counter of "
            f"{used} minutes. Set the budget again."
        )
    if 0 < note.until <= cluster.now:
        yield (
            f"Prices changed on {minutes.day(note.until)}, and these figures and Slurm still have the old ones. "
            "Set the budget again, as site.yml does, which charges the difference since then."
        )
    if note.stale:
        yield minutes.stale_jobs(note)


def _free_shares(slurm: SlurmClient, settings: Settings, config: BudgetConfig) -> List[str]:
    """The partitions in which GPUs have a weight, and their shards or MPS none."""
    shares = live_shares(slurm.nodes()) if set(SHARED) & set(settings.words("GresTypes")) else {}
    free = []
    for partition in config.partitions:
        weighed = {name.partition(":")[0] for name, value in (parse_weights(partition.weights) or {}).items() if value}
        if "gres/gpu" in weighed and any(f"gres/{one.name}" not in weighed for one in shares.get(partition.name, ())):
            free.append(partition.name)
    return free


def _has_budgets(slurm: SlurmClient, cluster: str) -> bool:
    """Most clusters have none, and are spared the reading of their whole database."""
    if any(has_note("|".join(row), cluster) for row in slurm.show(["account"], ["Account", "Description"])):
        return True
    return any(row[0] for row in slurm.show(["association", f"cluster={cluster}", "woplimits"], ["GrpTRESMins"]))


def _date(moment: Optional[int]) -> Optional[str]:
    return None if moment is None else minutes.day(moment)
