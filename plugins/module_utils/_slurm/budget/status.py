"""Report how much of each budget is spent, and when the budget will run out."""

import time
from fractions import Fraction
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..._decimal_text import decimal_text
from ..._errors import ParseError, RefusedError
from ..accounts.budget_note import BudgetNote, has_note
from ..accounts.database import Key, read_database
from ..accounts.fields import ascii_lower
from ..client import SlurmClient
from ..settings import Settings
from ..times import DAY
from . import guards, minutes
from .audit import audited
from .cluster import Audit, BudgetCluster, read_counters
from .config import BudgetConfig, live_config, live_shares
from .records import Sums, read_sums
from .shares import SHARED
from .weights import parse_weights

_HORIZON_DAYS = 36525
_REPLACED = (
    'The description of account "{}" was replaced, so its budget is read from slurmdbd\'s log. '
    "Set the budget again to restore its note."
)


class BudgetWarning(NamedTuple):
    account: Optional[str]
    text: str
    left_out: bool = False  # the account has a budget that cannot be reported


def read_budgets(slurm: SlurmClient, days: int) -> Tuple[List[Dict[str, object]], List[BudgetWarning]]:
    settings = slurm.settings()
    if not settings.has_slurmdbd:
        return [], []
    name = ascii_lower(settings.get("ClusterName") or "")
    if not _has_budgets(slurm, name):
        return [], []
    database = read_database(slurm, name)
    budgets, warnings = {}, []
    for account in sorted(database.accounts):
        try:
            note = database.budget_note(account)
        except (ParseError, RefusedError) as error:
            # One unreadable note must not keep the other budgets out of the report.
            warnings.append(BudgetWarning(account, str(error), left_out=True))
        else:
            budgets.update({account: note} if note else {})
    if not budgets:
        return [], warnings
    config = live_config(settings, slurm.partitions())
    now = int(time.time())
    cluster = audited(slurm, BudgetCluster(config, database, read_counters(slurm, list(budgets)), now), budgets)
    warnings += [BudgetWarning(account, text) for account, audit in cluster.audits.items() for text in audit.warnings]
    warnings += [BudgetWarning(account, _REPLACED.format(account)) for account in sorted(database.lost_notes)]
    history = read_sums(slurm, cluster, now - days * DAY)
    free = _free_shares(slurm, settings, config)
    reachable = guards.reachable_qos(cluster)
    results = []
    for account, note in budgets.items():
        if account in cluster.counters and Key(account) in cluster.database.associations:
            results.append(budget_status(cluster, account, note, reachable[account], history, days, free))
        elif settings.words("PrivateData"):
            text = f"PrivateData hides the usage of {account} from this user. Its budget is left out."
            warnings.append(BudgetWarning(account, text, left_out=True))
    return results, warnings


def budget_status(
    cluster: BudgetCluster,
    account: str,
    stored: BudgetNote,
    qos: Set[str],
    history: Sums,
    days: int,
    free: Sequence[str] = (),
) -> Dict[str, object]:
    """`free` lists the partitions whose shards or MPS cost nothing."""
    audit, counter = minutes.audit_of(cluster, account, stored), cluster.used(account, stored.tres)
    note, used, next_reset = audit.note, audit.minutes, cluster.next_reset
    limit = cluster.limit(account, note.tres)
    problems = [problem.message for problem in guards.setting_problems(cluster.config)]
    problems += [problem.message for problem in guards.qos_problems(cluster, qos, account, note.tres)]
    problems += [*_drift(cluster, note, limit), *_spending_problems(cluster, audit, counter)]
    if free and note.tres == "billing":
        problems.append(f"Shards or MPS in {', '.join(free)} cost nothing, because they have no weight. Run site.yml.")
    limit = note.limit if limit is None else limit

    start = cluster.now - days * DAY
    per_day = Fraction(0)
    # Billing from before the budget may have been counted with other weights.
    if note.tres == "cpu" or stored.since <= start:
        per_day = Fraction(history.get((account, note.tres), 0), 60 * days)
    if note.since > start:
        per_day = max(per_day, Fraction((used - note.minutes) * DAY, max(cluster.now - note.since, DAY)))
    runs_out = None
    if used >= limit:
        runs_out = cluster.now
    elif limit - used < per_day * _HORIZON_DAYS:
        runs_out = cluster.now + int((limit - used) * DAY / per_day)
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


def _drift(cluster: BudgetCluster, note: BudgetNote, limit: Optional[int]) -> Iterator[str]:
    wanted = note.limit
    if limit != wanted:
        found = "not set" if limit is None else f"{limit} minutes"
        yield f"The limit is {found}, but the amount corresponds to {wanted} minutes. Set the budget again."
    unweighted = ", ".join(partition.name for partition in cluster.config.partitions if not partition.weights)
    if unweighted and note.tres == "billing":
        yield f"Jobs in {unweighted} cost almost nothing, because TRESBillingWeights is not set there."


def _spending_problems(cluster: BudgetCluster, audit: Audit, used: int) -> Iterator[str]:
    note = audit.note
    if audit.causes:
        yield (
            f"{' '.join(audit.causes)} These figures are corrected for that, but Slurm enforces its own counter of "
            f"{used} minutes. Set the budget again."
        )
    if 0 < note.until <= cluster.now:
        yield (
            f"Prices changed on {minutes.day(note.until)}, but these figures and Slurm still use the old prices. "
            "Set the budget again, or run site.yml, to charge the difference since that date."
        )
    if note.stale:
        yield minutes.stale_jobs(note)


def _free_shares(slurm: SlurmClient, settings: Settings, config: BudgetConfig) -> List[str]:
    """Return the partitions in which GPUs have a weight but their shards or MPS do not."""
    shares = live_shares(slurm.nodes()) if set(SHARED) & set(settings.words("GresTypes")) else {}
    free = []
    for partition in config.partitions:
        weighed = {name.partition(":")[0] for name, value in (parse_weights(partition.weights) or {}).items() if value}
        if "gres/gpu" in weighed and any(f"gres/{one.name}" not in weighed for one in shares.get(partition.name, ())):
            free.append(partition.name)
    return free


def _has_budgets(slurm: SlurmClient, cluster: str) -> bool:
    """A quick test that avoids reading the entire database on the many clusters that have no budget."""
    if any(has_note("|".join(row), cluster) for row in slurm.show(["account"], ["Account", "Description"])):
        return True
    return any(row[0] for row in slurm.show(["association", f"cluster={cluster}", "woplimits"], ["GrpTRESMins"]))


def _date(moment: Optional[int]) -> Optional[str]:
    return None if moment is None else minutes.day(moment)
