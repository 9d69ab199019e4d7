"""The steps that check and apply the accounts, QOS, budgets and reservations."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._accounting import steps
from ...module_utils._accounting.steps import Checked, Configuration
from ...module_utils._errors import ClusterError, RefusedError
from ...module_utils._slurm.change.allow import parse_allow
from ...module_utils._slurm.host.options import HostOptions
from ...module_utils._slurm.operations.step import UNLISTED
from .._accounting.check import accounting_lines, checked_tasks
from .._accounting.entries import Entry
from .._accounting.reservations import concerns_reservations, read_reservations
from .._accounting.tasks import AccountingTasks
from .._engine.host import Host, StepError, call, command_options, module, remote
from .._engine.run import Run
from .._engine.steps import Step, reading, writing
from .._findings import first_few
from .._inventory import Inventory
from .._planning.host_options import read_paths
from .._planning.hosts import read_hosts
from .budgets import set_budgets, with_fleet_prices
from .survey import Primary

# Loading thousands of users takes minutes.
_LEAST_SECONDS = 600
_MAX_LISTED = 20
_UNFINISHED = (
    "Nothing was changed. A change of the configuration is unfinished, so the reservation {} must stay as it is. "
    "Run site.yml without tags."
)
_SKIPPED = " This run's tags skip the inventory's accounts and budgets. To include them, run without tags."


class Site(NamedTuple):
    """What the accounts need to know of the configuration."""

    primary: Primary
    slurm_conf: str = ""  # the planned file; empty if the run skips the configuration
    release: str = ""
    pending: bool = False


class _Declared(NamedTuple):
    tasks: AccountingTasks
    reservations: list[Entry] | None
    host: HostOptions
    commands: Mapping[str, Any]  # the options of the modules
    allow: Sequence[str] = ()  # the entries of slurm_allow


class Accounts:
    """`site` is None if the role runs alone. `is_skipped` means that the run's tags leave the accounts as they are."""

    def __init__(self, run: Run, site: Site | None, is_skipped: bool = False) -> None:
        self._run, self._site, self._is_skipped = run, site, is_skipped
        declared = run.decide(lambda inventory: _read(inventory, run, site, is_skipped))
        self._declared = declared._replace(tasks=with_fleet_prices(run, declared.tasks))
        self.checked = Checked()

    def check(self) -> None:
        """Raise if the accounts could not be applied, or if the new slurm.conf would break a budget."""
        site = self._site
        if not site or not (self._has_entries or site.pending):
            return
        try:
            self.checked = self._compare(site, reading("Check the accounts, QOS and budgets"), is_preview=False)
        except StepError as error:
            raise RefusedError(f"{error}{_SKIPPED if self._is_skipped else ''}") from error
        if self._is_skipped:
            self.checked = self.checked._replace(released=[], undeclared_budgets=[])
        if self.checked.released and not site.slurm_conf and site.primary.controller.has_journal:
            # Confirming the unfinished change would report these reservations as lost.
            raise RefusedError(_UNFINISHED.format(", ".join(self.checked.released)))
        if undeclared := first_few(self.checked.undeclared_budgets):
            self._run.summary.left(
                f"Drift: budgets that are in Slurm's database and not in the inventory: {undeclared}."
            )

    def rehearse(self) -> None:
        """Guard the changes to the accounts, in a run that reviews no files. With a site, `check` must come first."""
        declared = self._declared
        if not self._site and self._has_entries:
            guard = remote(steps.guard_alone, declared.host, declared.tasks, declared.reservations, declared.allow)
            self._run.summary.note(*self._run.on_controller(reading("Rehearse the new accounts"), guard))
        if self._site and self.checked.changes.affects_jobs:
            primary = self._site.primary
            rehearse = remote(steps.rehearse_accounts, primary.options, self.checked, declared.allow)
            self._run.summary.note(*self._run.on_host(reading("Rehearse the new accounts"), primary.name, rehearse))

    def create_early(self, slurm_conf: str) -> None:
        """Create what the staged `slurm_conf` relies on, before that file is live."""
        if self.checked.awaits_database:
            self.check()
        tasks = self._declared.tasks
        if tasks["early_accounts"] or tasks["early_qos"]:
            create = call(_create_early, self._declared, self.checked.cluster, slurm_conf)
            self._run.on_controller(self._long_step("Create the QOS and accounts that must exist first"), create)

    def apply(self) -> None:
        if not self._has_entries:
            return
        # In check mode nothing has been written, so the running controller does not have the new configuration.
        if self._run.check_mode and self._site and self._site.slurm_conf:
            drift = self._compare(self._site, reading("Compare the accounts with the database"), is_preview=True).drift
        else:
            drift = self._apply_to_database() if self._has_database() else []
            if self._declared.reservations is not None:
                set_reservations = remote(steps.set_reservations, self._declared.host, self._declared.reservations)
                self._run.on_controller(writing("Set the reservations"), set_reservations)
        self._run.summary.left(
            *(f"Drift, in Slurm's database but not in the inventory: {line}" for line in drift[:_MAX_LISTED])
        )
        if len(drift) > _MAX_LISTED:
            self._run.summary.left(
                f"And {len(drift) - _MAX_LISTED} more. The module slurm_accounts returns them all as drift."
            )

    @property
    def _has_entries(self) -> bool:
        tasks = self._declared.tasks
        return (
            bool(tasks["accounts"] or tasks["qos"] or tasks["budget_tasks"]) or self._declared.reservations is not None
        )

    def _compare(self, site: Site, step: Step, is_preview: bool) -> Checked:
        conf = Configuration(accounting_lines(site.slurm_conf), site.release, site.pending)
        tasks, reservations = self._declared.tasks, self._declared.reservations
        check = remote(steps.check_accounts, site.primary.options, conf, tasks, reservations, is_preview)
        return self._run.on_host(step, site.primary.name, check)

    def _has_database(self) -> bool:
        if not self._declared.tasks["database_may_be_missing"]:
            return True
        try:
            info = module("slurm_accounts_info", **self._declared.commands)
            if self._run.on_controller(reading("Check whether there is a database"), info)["has_database"]:
                return True
            cause = ""
        except ClusterError as error:
            cause = f" {error}"
        self._run.summary.left(
            f"The accounts, QOS and budgets cannot be compared until slurmdbd and slurmctld run.{cause}"
        )
        return False

    def _apply_to_database(self) -> Sequence[str]:
        """Return the drift."""
        tasks, drift = self._declared.tasks, []
        if tasks["accounts"] or tasks["qos"]:
            options = {"purge": tasks["purge"], "prepare": tasks["database_may_be_missing"]}
            set_accounts = call(_set_accounts, self._declared, accounts=tasks["accounts"], qos=tasks["qos"], **options)
            drift = self._run.on_controller(self._long_step("Set the accounts, users and QOS"), set_accounts)
        set_budgets(self._run, tasks["budget_tasks"], self._declared.commands)
        return drift

    def _long_step(self, title: str) -> Step:
        return Step(title, supports_check_mode=True, seconds=max(self._declared.host.timeout, _LEAST_SECONDS))


def create_early_alone(host: Host) -> None:
    """The entry point before_config. In check mode it creates nothing, so that main shows the complete plan."""
    variables = host.variables
    declared = _Declared(checked_tasks(variables), None, read_paths(variables), command_options(variables))
    if not host.check_mode and (declared.tasks["early_accounts"] or declared.tasks["early_qos"]):
        _create_early(host, declared, str(variables["slurm_cluster_name"]), "")


def _read(inventory: Inventory, run: Run, site: Site | None, is_skipped: bool) -> _Declared:
    def node_names(hosts: Sequence[str]) -> list[str]:
        found = read_hosts(inventory.hostvars, {"slurm_compute": list(dict.fromkeys(hosts))})
        return [host.name for host in found.of("slurm_compute")]

    variables = inventory.variables(run.controller)
    tasks = checked_tasks(
        variables, is_skipped, previews_site=bool(run.check_mode and variables.get("slurm_cluster_name"))
    )
    reservations = None
    if not is_skipped and concerns_reservations(variables, list(site.primary.surveyed.found.files) if site else None):
        reservations = read_reservations(variables.get("slurm_reservations"), inventory.groups, node_names)
    allow = parse_allow(variables.get("slurm_allow")).entries
    return _Declared(tasks, reservations, read_paths(variables), command_options(variables), allow)


def _create_early(host: Host, declared: _Declared, cluster: str, slurm_conf: str) -> None:
    accounts, qos = declared.tasks["early_accounts"], declared.tasks["early_qos"]
    with host.environment({"SLURM_CONF": slurm_conf} if slurm_conf else {}):
        _set_accounts(host, declared, accounts=accounts, qos=qos, cluster=cluster, prepare=True)


def _set_accounts(host: Host, declared: _Declared, /, **options: object) -> list[str]:
    """Return the drift."""
    commands = {**declared.commands, "timeout": max(declared.host.timeout, _LEAST_SECONDS)}
    result = host.module("slurm_accounts", UNLISTED, **options, **commands)
    host.changes += _described(result["plan"])
    return list(result["drift"])


def _described(plan: Sequence[Mapping[str, Any]]) -> list[str]:
    names: dict[str, list[str]] = {}
    for change in plan:
        names.setdefault(f"{change['action']} {change['kind']}", []).append(change["name"])
    return [f"{what} {first_few(list(dict.fromkeys(own)))}" for what, own in names.items()]
