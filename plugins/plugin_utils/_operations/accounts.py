"""The role accounting, and site.yml when its tags skip the configuration."""

from .._engine.run import Run
from .._site.accounts import Accounts, Site
from .._site.inventory_commit import check_commit, record_commit
from .._site.survey import survey_primary
from .._typos.check import check_hosts
from .site import remembered_site


def perform(run: Run) -> None:
    run.decide(lambda inventory: check_hosts(inventory, [run.controller], ["accounting"]))
    if not run.options.get("is_playbook"):
        # If the role slurm has run before, its review has covered the accounts.
        accounts = Accounts(run, run.decide(remembered_site))
        accounts.rehearse()
        accounts.apply()
        return
    primary = survey_primary(run)
    if primary.options.manage_services:
        accounts = Accounts(run, Site(primary, release=primary.controller.release))
        commit = check_commit(run, primary)
        accounts.check()
        accounts.rehearse()
        record_commit(run, primary, commit)
        accounts.apply()
