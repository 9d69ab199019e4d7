"""Report how much of each budget is spent, and when the budget will run out."""

import collections
import contextlib
import time
from fractions import Fraction
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..._decimal_text import decimal_text
from ..._errors import InputError, ParseError, RefusedError
from ..._rates import Rates
from ..accounts.budget_note import BudgetNote, has_note
from ..accounts.database import Key, read_database
from ..accounts.fields import ascii_lower
from ..client import SlurmClient
from ..settings import Settings
from ..times import DAY
from . import grants, guards, minutes
from .audit import audited
from .cluster import Audit, BudgetCluster, read_counters
from .config import BudgetConfig, ClusterSetup, live_setup, live_shares
from .price_guards import ANY_WEIGHTS, cheaper_qos, has_same_prices, price_problems, weights_of
from .pricing import Pricing, from_rates
from .records import Sums, read_sums
from .shares import SHARED
from .weights import parse_unit, parse_weights, weights_checksum

_HORIZON_DAYS = 36525
_REPLACED = (
    'The description of account "{}" was replaced, so its budget is read from slurmdbd\'s log. '
    "Set the budget again to restore its note."
)


class BudgetWarning(NamedTuple):
    account: Optional[str]
    text: str
    left_out: bool = False  # the account has a budget that cannot be reported


def read_budgets(
    slurm: SlurmClient, days: int, rates: Optional[Rates] = None
) -> Tuple[List[Dict[str, object]], List[BudgetWarning]]:
    """With `rates`, the spending and the partitions' weights are also compared with those prices."""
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
    setup, now = live_setup(slurm, settings), int(time.time())
    config, pricing = setup.config, _pricing(setup, rates, budgets.values())
    counters = read_counters(slurm, list(budgets), database)
    cluster = audited(slurm, BudgetCluster(config, database, counters, now), budgets, pricing)
    warnings += [BudgetWarning(account, text) for account, audit in cluster.audits.items() for text in audit.warnings]
    warnings += [BudgetWarning(account, _REPLACED.format(account)) for account in sorted(database.lost_notes)]
    history = read_sums(slurm, cluster, now - days * DAY)
    free = _free_shares(slurm, settings, config)
    reachable = guards.reachable_qos(cluster)
    results = []
    for account, note in budgets.items():
        if account in cluster.counters and Key(account) in cluster.database.associations:
            results.append(budget_status(cluster, account, note, reachable[account], history, days, free, pricing))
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
    pricing: Optional[Pricing] = None,
) -> Dict[str, object]:
    """`free` lists the partitions whose shards or MPS cost nothing."""
    audit, counter = minutes.audit_of(cluster, account, stored), cluster.counter(account, stored)
    note, used, next_reset = audit.note, audit.minutes, None if stored.qos else cluster.next_reset
    limit = cluster.limit(note.holder(account), note.tres)
    problems = [*_setting_problems(cluster, account, note, qos, pricing), *_drift(cluster, note, limit, pricing)]
    problems += [
        *_spending_problems(cluster, audit, counter),
        *(grants.live_problems(cluster, account, note) if note.qos else ()),
    ]
    if free and note.tres == "billing" and ANY_WEIGHTS not in note.weights:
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
    if note.state:
        per_day = Fraction(0)
    elif used >= limit:
        runs_out = cluster.now
    elif limit - used < per_day * _HORIZON_DAYS:
        runs_out = cluster.now + int((limit - used) * DAY / per_day)
    return {
        **minutes.balance(account, note, limit, used),
        "limit": {"tres": note.tres, "minutes": limit, "used_minutes": counter},
        "daily_spend": decimal_text(per_day * note.price / 60),
        "runs_out": None if runs_out and 0 < (next_reset or note.end) <= runs_out else _date(runs_out),
        "resets": _date(next_reset),
        "enforced": not problems,
        "problems": list(dict.fromkeys(problems)),
        "notes": list(audit.warnings),
        "differs_from_bill": _differs_from_bill(cluster, account, note, pricing),
    }


def _pricing(setup: ClusterSetup, rates: Optional[Rates], notes: Iterable[BudgetNote]) -> Optional[Pricing]:
    """Return None if a budget could not have these prices. It was then set with prices of its own."""
    units = collections.Counter(note.price / (note.factor or 1) for note in notes if note.tres == "billing")
    unit = units.most_common(1)[0][0] if units else parse_unit(None, "unit")
    with contextlib.suppress(InputError):
        return rates and from_rates(rates, setup.gpu_types(), unit, setup.shares())
    return None


def _setting_problems(
    cluster: BudgetCluster, account: str, note: BudgetNote, qos: Set[str], pricing: Optional[Pricing]
) -> Iterator[str]:
    """Yield everything in the live configuration that lets a job spend more than is left."""
    config, priced = cluster.config, pricing.factors.qos if pricing else ()
    problems = [
        *guards.setting_problems(config, bool(note.qos)),
        *guards.qos_problems(cluster, qos, account, note.tres, priced),
    ]
    if pricing and has_same_prices(cluster, account, note, pricing):
        problems += guards.weight_problems(config, pricing)
        # Free states only ever leave a budget more than Slurm thinks.
        problems += price_problems(
            cluster, account, qos, pricing._replace(factors=pricing.factors._replace(free_states=frozenset()))
        )
        yield from cheaper_qos(cluster, qos, pricing)
    yield from (problem.message for problem in problems)
    if guards.overtime(config):
        yield guards.overtime_text(guards.overtime(config))
    if note.tres == "billing":
        yield from guards.underrated_gpus(config)


def _differs_from_bill(
    cluster: BudgetCluster, account: str, note: BudgetNote, pricing: Optional[Pricing]
) -> Optional[str]:
    if note.edited:
        return (
            f"A price was edited on {minutes.day(note.edited)}, and the spending until then may differ from the bill."
        )
    is_known = note.tres == "cpu" or note.weights
    if pricing and is_known and not has_same_prices(cluster, account, note, pricing):
        return "The budget has other prices than slurm_rates has now, so its spending may differ from the bill."
    return None


def _drift(cluster: BudgetCluster, note: BudgetNote, limit: Optional[int], pricing: Optional[Pricing]) -> Iterator[str]:
    wanted = note.limit
    if limit != wanted:
        found = "not set" if limit is None else f"{limit} minutes"
        yield f"The limit is {found}, but the amount corresponds to {wanted} minutes. Set the budget again."
    if note.tres != "billing" or ANY_WEIGHTS in note.weights:
        return
    partitions = cluster.config.partitions
    unweighted = ", ".join(partition.name for partition in partitions if not partition.weights)
    if unweighted:
        yield f"Jobs in {unweighted} cost almost nothing, because TRESBillingWeights is not set there."
    known = {*note.weights, *(weights_of(cluster, pricing) if pricing else ())}
    unknown = ", ".join(one.name for one in partitions if one.weights and weights_checksum(one.weights) not in known)
    # A note of version 2 has no weights to compare with.
    if unknown and (note.weights or (pricing and known)):
        yield f"The TRESBillingWeights of {unknown} are not those of the budget's prices. Run site.yml."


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
    rows = slurm.show(["association", f"cluster={cluster}", "woplimits"], ["GrpTRESMins", "DefaultQOS"])
    return any(limit or qos.startswith("grant-") for limit, qos in rows)


def _date(moment: Optional[int]) -> Optional[str]:
    return None if moment is None else minutes.day(moment)
