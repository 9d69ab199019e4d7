"""Where each budget stands, and when it runs out."""

import time
from fractions import Fraction
from typing import Dict, Iterator, List, Mapping, Optional, Set, Tuple

from ..._decimal_text import decimal_text
from ..._errors import ParseError, RefusedError
from ..accounts.budget_note import BudgetNote, find_note, has_note
from ..accounts.database import Key, read_database
from ..accounts.fields import ascii_lower
from ..client import SlurmClient
from . import guards, minutes
from .cluster import Cluster, read_counters
from .config import live_config

_DAY = 86400
_HORIZON_DAYS = 36525

History = Mapping[Tuple[str, str], int]  # seconds by account and TRES


def read_budgets(slurm: SlurmClient, days: int) -> Tuple[List[Dict[str, object]], List[str]]:
    """The budgets, and warnings."""
    settings = slurm.settings()
    if not settings.has_slurmdbd:
        return [], []
    name = ascii_lower(settings.get("ClusterName") or "")
    if not any(has_note("|".join(row), name) for row in slurm.show(["account"], ["Account", "Description"])):
        return [], []
    database = read_database(slurm, name)
    budgets, warnings = {}, []
    for account, known in sorted(database.accounts.items()):
        try:
            note = find_note(known.budget_notes, database.cluster, account)
        except (ParseError, RefusedError) as error:
            # One account's note must not keep the others out of the report.
            warnings.append(str(error))
        else:
            budgets.update({account: note} if note else {})
    if not budgets:
        return [], warnings
    config = live_config(settings, slurm.partitions())
    cluster = Cluster(config, database, read_counters(slurm, list(budgets)), int(time.time()))
    history = _read_history(slurm, cluster, days)
    reachable = guards.reachable_qos(cluster)
    results, hidden = [], []
    for account, note in budgets.items():
        if account in cluster.counters and Key(account) in cluster.database.associations:
            results.append(budget_status(cluster, account, note, reachable[account], history, days))
        elif settings.words("PrivateData"):
            hidden.append(account)
    if hidden:
        warnings.append(
            f"PrivateData hides the usage of {', '.join(hidden)} from this user. Those budgets are left out."
        )
    return results, warnings


def budget_status(
    cluster: Cluster, account: str, stored: BudgetNote, qos: Set[str], history: History, days: int
) -> Dict[str, object]:
    used = cluster.used(account, stored.tres)
    last_reset, next_reset = cluster.resets
    note = minutes.after_resets(stored, used, last_reset, cluster.now)
    limit = cluster.limit(account, note.tres)
    problems = [problem.message for problem in guards.setting_problems(cluster.config)]
    problems += [problem.message for problem in guards.qos_problems(cluster, qos, account, note.tres)]
    problems += _drift(cluster, note, limit)
    limit = minutes.limit_for(note) if limit is None else limit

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
        "daily_spend": decimal_text(per_day * note.price / 60),
        "runs_out": None if next_reset and runs_out and next_reset <= runs_out else _date(runs_out),
        "resets": _date(next_reset),
        "enforced": not problems,
        "problems": problems,
    }


def _drift(cluster: Cluster, note: BudgetNote, limit: Optional[int]) -> Iterator[str]:
    wanted = minutes.limit_for(note)
    if limit != wanted:
        found = "not set" if limit is None else f"{limit} minutes"
        yield f"The limit is {found}, and the amount comes to {wanted} minutes. Set the budget again."
    unweighted = ", ".join(partition.name for partition in cluster.config.partitions if not partition.weights)
    if unweighted and note.tres == "billing":
        yield f"Jobs in {unweighted} cost next to nothing, for lack of TRESBillingWeights."


def _read_history(slurm: SlurmClient, cluster: Cluster, days: int) -> History:
    """From slurmdbd's hourly sums, in which an account includes those under it. No job is read."""
    end = cluster.now - cluster.now % 3600
    span = [
        f"{key}={time.strftime('%Y-%m-%dT%H:%M:%S', time.localtime(at))}"
        for key, at in (("start", end - days * _DAY), ("end", end))
    ]
    argv = [
        "sreport",
        "--noheader",
        "--parsable2",
        "--tres=cpu,billing",
        "-t",
        "seconds",
        "--local",
        "cluster",
        "AccountUtilizationByUser",
    ]
    text = slurm.runner.run([*argv, f"cluster={cluster.database.cluster}", *span, "format=Account,Login,TresName,Used"])
    try:
        rows = (line.split("|") for line in text.splitlines())
        return {(ascii_lower(account), tres): int(used) for account, user, tres, used in rows if not user}
    except ValueError as error:
        raise ParseError(f"`sreport` printed something other than usage. It began: {text[:200]!r}") from error


def _date(moment: Optional[int]) -> Optional[str]:
    return None if moment is None else time.strftime("%Y-%m-%d", time.localtime(moment))
