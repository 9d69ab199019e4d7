"""site.yml, and the role slurm: configure Slurm, apply the accounts, and retire hosts."""

import pickle

from .._engine.run import Run
from .._inventory import Inventory, private_path
from .._site.accounts import Accounts, Site
from .._site.change import SiteChange
from .._site.inventory_commit import check_commit, record_commit
from .._site.planning import PlannedChange, plan_change
from . import retire

MODULE = "_site_step"


def perform(run: Run) -> None:
    """The role configures Slurm only. site.yml also discovers hardware, applies the accounts and retires hosts."""
    is_playbook, skips_accounts = run.options.get("is_playbook", False), run.options.get("skips_accounts", False)
    planned, accounts = configure(run, is_playbook, skips_accounts)
    if not is_playbook:
        run.decide(lambda inventory: _remember(inventory, planned))
        return
    if accounts and not skips_accounts:
        accounts.apply()
    if retire.drain(run, planned):
        run.begin("site")
        configure(run, is_playbook, skips_accounts)


def configure(run: Run, discovers: bool, skips_accounts: bool) -> tuple[PlannedChange, Accounts | None]:
    planned = plan_change(run, discovers, skips_accounts)
    if not planned.primary.retirement.to_drain:
        run.limit_to(planned.scope.hosts)
    accounts = None
    if planned.primary.name in planned.scope.hosts and planned.primary.options.manage_services:
        accounts = Accounts(run, _site_of(planned), skips_accounts)
    commit = check_commit(run, planned.primary)
    SiteChange(run, planned, accounts).apply()
    record_commit(run, planned.primary, commit if planned.primary.name in planned.scope.hosts else None)
    return planned, accounts


def remembered_site(inventory: Inventory) -> Site | None:
    """What the role slurm has found and planned, if it has run on this host earlier in the playbook."""
    path = private_path("site")
    sites: dict[str, Site] = pickle.loads(path.read_bytes()) if path.exists() else {}
    return sites.get(inventory.task_host)


def _remember(inventory: Inventory, planned: PlannedChange) -> None:
    private_path("site").write_bytes(pickle.dumps(dict.fromkeys(inventory.batch, _site_of(planned))))


def _site_of(planned: PlannedChange) -> Site:
    return Site(planned.primary, planned.plan.slurm_conf, planned.plan.release, planned.scope.pending)
