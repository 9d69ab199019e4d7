"""Where each budget stands, and when it runs out."""

import time
from fractions import Fraction
from typing import Any, Dict, Iterator, List, Mapping, Optional, Set, Tuple

from ..._errors import ParseError, RefusedError
from ..._runner import Runner
from ..accounts.database import Key, show
from ..accounts.fields import ascii_lower
from ..settings import read_settings
from . import guards, ledger
from .cluster import Cluster, read_cluster
from .record import Record, decimal_text, find_record

_DAY = 86400
_HORIZON_DAYS = 36525

History = Mapping[Tuple[str, str], int]  # seconds by account and TRES


def read_budgets(runner: Runner, days: int) -> Tuple[List[Dict[str, Any]], List[str]]:
    """The budgets, and warnings."""
    settings = read_settings(runner)
    if not settings.has_slurmdbd:
        return [], []
    name = settings.get("ClusterName") or ""
    budgets, warnings = {}, []
    for account, description in sorted(show(runner, ["account"], ["Account", "Description"])):
        try:
            record = find_record(description, name, account)
        except (ParseError, RefusedError) as error:
            # One account's note must not keep the others out of the report.
            warnings.append(str(error))
        else:
            budgets.update({ascii_lower(account): record} if record else {})
    if not budgets:
        return [], warnings
    cluster = read_cluster(runner, settings, list(budgets))
    history = _read_history(runner, cluster, days)
    reachable = guards.reachable_qos(cluster)
    results, hidden = [], []
    for account, record in budgets.items():
        if account in cluster.counters and Key(account) in cluster.database.associations:
            results.append(outlook(cluster, account, record, reachable[account], history, days))
        elif settings.words("PrivateData"):
            hidden.append(account)
    if hidden:
        warnings.append(
            f"PrivateData hides the usage of {', '.join(hidden)} from this user. Those budgets are left out."
        )
    return results, warnings


def outlook(
    cluster: Cluster, account: str, stored: Record, qos: Set[str], history: History, days: int
) -> Dict[str, Any]:
    used = cluster.used(account, stored.tres)
    last_reset, next_reset = cluster.resets
    record = ledger.after_resets(stored, used, last_reset, cluster.now)
    limit = cluster.limit(account, record.tres)
    problems = [problem.message for problem in guards.setting_problems(cluster.settings)]
    problems += [problem.message for problem in guards.qos_problems(cluster, qos, account, record.tres)]
    problems += _drift(cluster, record, limit)
    limit = ledger.limit_for(record) if limit is None else limit

    start = cluster.now - days * _DAY
    per_day = Fraction(0)
    # Billing from before the budget may have been counted with other weights.
    if record.tres == "cpu" or stored.since <= start:
        per_day = Fraction(history.get((account, record.tres), 0), 60 * days)
    if record.since > start:
        per_day = max(per_day, Fraction((used - record.minutes) * _DAY, max(cluster.now - record.since, _DAY)))
    runs_out = None
    if used >= limit:
        runs_out = cluster.now
    elif limit - used < per_day * _HORIZON_DAYS:
        runs_out = cluster.now + int((limit - used) * _DAY / per_day)
    return {
        **ledger.balance(account, record, limit, used),
        "daily_spend": decimal_text(per_day * record.price / 60),
        "runs_out": None if next_reset and runs_out and next_reset <= runs_out else _date(runs_out),
        "resets": _date(next_reset),
        "enforced": not problems,
        "problems": problems,
    }


def _drift(cluster: Cluster, record: Record, limit: Optional[int]) -> Iterator[str]:
    wanted = ledger.limit_for(record)
    if limit != wanted:
        found = "not set" if limit is None else f"{limit} minutes"
        yield f"The limit is {found}, and the amount comes to {wanted} minutes. Set the budget again."
    unweighted = ", ".join(partition.name for partition in cluster.partitions if not partition.weights)
    if unweighted and record.tres == "billing":
        yield f"Jobs in {unweighted} cost next to nothing, for lack of TRESBillingWeights."


def _read_history(runner: Runner, cluster: Cluster, days: int) -> History:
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
    text = runner.run([*argv, f"cluster={cluster.database.cluster}", *span, "format=Account,Login,TresName,Used"])
    try:
        rows = (line.split("|") for line in text.splitlines())
        return {(ascii_lower(account), tres): int(used) for account, user, tres, used in rows if not user}
    except ValueError as error:
        raise ParseError(f"`sreport` printed something other than usage. It began: {text[:200]!r}") from error


def _date(moment: Optional[int]) -> Optional[str]:
    return None if moment is None else time.strftime("%Y-%m-%d", time.localtime(moment))
