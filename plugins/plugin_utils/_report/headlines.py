"""The few figures that open a cluster's report."""

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._slurm.nodes import PROBLEMS
from . import words
from .tables import Row
from .usage_tables import has_gpu_time


class Headline(NamedTuple):
    label: str
    figure: str
    unit: str
    detail: str
    used: float | None = None  # the shares of a bar
    out: float = 0


def headlines(cluster: Row) -> list[Headline]:
    usage = cluster["usage"]
    return [*(_now(cluster["slurm"]) if cluster["slurm"] else ()), *(_period(usage) if usage else ())]


def _now(slurm: Row) -> Iterator[Headline]:
    if nodes := slurm.get("nodes"):
        total, out = nodes["total"], sum(nodes["by_state"].get(state, 0) for state in PROBLEMS)
        detail = f"{nodes['by_state'].get('idle', 0):,} idle, {out:,} with a problem"
        shares = words.share(total - out, total), words.share(out, total)
        yield Headline("Healthy nodes", f"{total - out:,}", f"of {total:,}", detail, *shares)
    for label, key in (("GPUs in use", "gpus"), ("CPUs in use", "cpus")):
        use = slurm.get(key)
        if use and use["total"]:
            used, unavailable = use["allocated"] / use["total"], use["unavailable"] / use["total"]
            detail = f"{words.percent(used)}; {use['free']:,} free" + f", {use['unavailable']:,} out" * bool(
                unavailable
            )
            yield Headline(label, f"{use['allocated']:,}", f"of {use['total']:,}", detail, used, unavailable)
    jobs = slurm["queue"]["by_state"]
    others = (f"{number:,} {words.state(state.lower())}" for state, number in jobs.items() if state != "RUNNING")
    yield Headline("Jobs", f"{jobs['RUNNING']:,}", "running", ", ".join(others))


def _period(usage: Row) -> Iterator[Headline]:
    if not usage["available"]:
        return
    totals = usage["totals"]
    gpus = has_gpu_time(usage)
    hours, unit = (totals["gpu_hours"], "GPU-hours") if gpus else (totals["cpu_hours"], "CPU-hours")
    amount = words.count(hours) if hours >= 100 else words.hours(hours)
    jobs = words.count(totals["jobs"], "job")
    if usage["currency"]:
        yield Headline(
            "Cost in the period", words.money(totals["charge"]), usage["currency"], f"{amount} {unit}, {jobs}"
        )
    else:
        yield Headline("Usage in the period", amount, unit, jobs)
