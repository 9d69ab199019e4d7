"""Finds the accounts and QOS for a rehearsal: as they are now, and as the run will leave them."""

import contextlib
from typing import NamedTuple, Optional

from ..._errors import ClusterError
from ..conf.slurm_conf import SlurmConf
from ..host.state_folder import state_dir_in
from ..trial.account_cache import AccountCache, is_current, read_cache
from ..trial.area import NoRehearsalError
from ..trial.files import ACCOUNTING_KEYS
from .difference import Change
from .primary import Primary

_SAME_DATABASE = ("clustername", "accountingstoragehost", "accountingstorageport")


class AccountSides(NamedTuple):
    before: Optional[AccountCache] = None
    after: Optional[AccountCache] = None
    outdated: Optional[AccountCache] = None  # slurmctld's own cache, if the exact accounts are not available
    skipped: str = ""  # why the exact accounts are not available, although the change needs them


def find_accounts(primary: Primary, change: Change, must_be_exact: bool) -> AccountSides:
    """slurmctld's own cache costs nothing. If it is outdated, a private copy of the database makes a new one."""
    old, new = change.olds[0], change.new.conf
    if not (old and old.conf.has_slurmdbd and new.has_slurmdbd) or _differ(old.conf, new, *_SAME_DATABASE):
        return AccountSides()
    state_dir, cache = state_dir_in(old.conf.settings), None
    with contextlib.suppress(ClusterError, OSError):
        cache = read_cache(state_dir)
        needs_nothing_new = not (change.accounts.update or _differ(old.conf, new, "accountingstoragetres"))
        if cache and needs_nothing_new and is_current(primary.live_slurm(), state_dir):
            return AccountSides(cache, cache)
    if not must_be_exact:
        return AccountSides(outdated=cache)
    settings = {key: value for key, value in new.settings.items() if ACCOUNTING_KEYS.fullmatch(key)}
    settings.update({key: new.settings[key] for key in ("clustername", "plugindir") if key in new.settings})
    # The old files may track a TRES that the new ones do not.
    tracked = (name for conf in (old.conf, new) for name in conf.settings.get("accountingstoragetres", "").split(","))
    settings.update(accountingstoragetres=",".join(filter(None, dict.fromkeys(tracked))), priorityweighttres="")
    try:
        return AccountSides(*primary.copy_accounts(settings, change.accounts.update))
    except NoRehearsalError as error:
        return AccountSides(outdated=cache, skipped=str(error))


def _differ(old: SlurmConf, new: SlurmConf, *keys: str) -> bool:
    return any(old.settings.get(key) != new.settings.get(key) for key in keys)
