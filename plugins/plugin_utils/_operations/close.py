"""close.yml: freeze a month's bill, once for each cluster among the play's hosts."""

import getpass
import os
from collections.abc import Mapping
from typing import Any

from .._accounting.entries import cost_centres
from .._engine.cluster_lock import ClusterLock
from .._engine.host import Host, call, command_options
from .._engine.run import Run, raise_errors
from .._engine.steps import reading, writing
from .._inventory import Inventory
from .._typos.check import check_hosts


def perform(run: Run) -> None:
    hosts = run.decide(_checked_hosts)
    identify = call(_identify_cluster, run.controller)
    clusters = run.try_in_parallel(reading("Find each host's cluster"), dict.fromkeys(hosts, identify))
    # If the primary controller does not answer, a backup controller must not close the month in its own store.
    raise_errors({**clusters.errors, **clusters.unreachable}, "Nothing was changed.")
    first_hosts = {cluster: host for host, cluster in reversed(clusters.values.items())}
    bills = run.try_in_parallel(writing("Close the month"), dict.fromkeys(reversed(first_hosts.values()), _close))
    for host, bill in bills.values.items():
        state = "was closed already" if not bill["changed"] else "would be closed" if run.check_mode else "is closed"
        run.summary.note(f"{host}: {bill['month']} {state}, at {bill['charge']} {bill['currency']}.")
        if not bill["changed"] and bill["closed_by"]:
            run.summary.note(f"{bill['closed_by']} closed it at {bill['closed_at']}.")
        if (found := bill["reconciliation"])["days"]:
            run.summary.note(
                f"Of {found['slurm_hours']:,.2f} CPU-hours in Slurm's sums, {found['billed_hours']:,.2f} are billed, "
                f"{found['idle_reservation_hours']:,.2f} are idle reservations, {found['explained_hours']:,.2f} have "
                f"other known causes, and {found['unexplained_hours']:,.2f} are unexplained."
            )
        run.summary.next(
            f"For its statements, run report.yml with -e report_since={bill['month']} -e report_statements=true"
        )
    raise_errors({**bills.errors, **bills.unreachable})


def _checked_hosts(inventory: Inventory) -> list[str]:
    check_hosts(inventory, inventory.batch, ["report"])
    return list(inventory.batch)


def _identify_cluster(host: Host, admitted: str) -> tuple[str, ...]:
    """The engine has checked for other runs only on `admitted`, and this host may lead another cluster."""
    if host.name != admitted:
        ClusterLock.of(host, "close").check(host)
    options = command_options(host.variables, timeout="report_timeout")
    facts = host.module("slurm_facts", max_jobs=1, max_kb=600, **options)["ansible_facts"]["slurm"]
    return str(host.variables.get("slurm_cluster_name") or ""), facts["cluster_name"], *facts["controllers"]


def _close(host: Host) -> Mapping[str, Any]:
    variables = host.variables
    return host.module(
        "slurm_bill",
        period=str(variables["close_period"]),
        store=variables["slurm_usage_store"],
        rates=variables.get("slurm_rates") or None,
        timezone=variables.get("report_timezone") or None,
        adjustments=variables.get("slurm_adjustments") or None,
        cost_centres=cost_centres(variables.get("slurm_accounts")),
        accept_corrections=variables.get("report_accept_corrections") or None,
        allow=variables.get("close_allow") or None,
        closed_by=str(variables.get("awx_user_name") or os.environ.get("SUDO_USER") or getpass.getuser()),
        **command_options(variables, timeout="report_usage_timeout"),
    )
