"""The stages on the controllers: the rehearsal, the timeouts, the stop, the start and the confirmation."""

import itertools
import os
import shutil
from typing import BinaryIO, Callable, Dict, List, Mapping

from ..._errors import ClusterError, CommandError, RefusedError
from ..._files import replacing, write_atomically
from ..backup.pieces import chunks_of
from ..change import partition_states, saving
from ..change.loading import restore_drains
from ..change.losses import AtRisk, at_risk, in_numbers, in_words, lost
from ..conf.slurm_conf import SlurmConf, read_slurm_conf
from ..host.effective_user import as_owner_of
from ..host.files import read_text
from ..host.services import Service
from ..host.start_barrier import stop_if_running
from ..host.state_folder import open_state_file, state_dir_in
from ..trial.area import NoRehearsalError
from ..trial.output import cause_of_failure, new_errors
from ..trial.rehearsal import Side, rehearse
from ..trial.saved_state import STATE_FILES
from ..trial.slurmctld import check_with_slurm
from . import daemons
from .baseline import Baseline, all_accounts, differences, take_baseline
from .host_upgrade import Answer, HostUpgrade
from .temporary_lines import as_before, with_partition_states, with_settings
from .unpacked import new_slurm

_TIMEOUTS = {"SlurmdTimeout": 300, "SlurmctldTimeout": 120}  # with Slurm's defaults
_QUEUE_KEY = "MaxDBDMsgs"
# A queued record takes about 1 KiB, and the queue may fill a quarter of the memory.
_MEMORY_PER_RECORD = 4096
_MOST_RECORDS = 100_000_000


def rehearse_state(upgrade: HostUpgrade) -> Answer:
    new, conf, slurm = new_slurm(upgrade), _conf(upgrade), upgrade.slurm
    own = new.settings(conf.settings)
    try:
        files = {"slurm.conf": with_settings(_text(upgrade), own)}
        check_with_slurm(new.runner, upgrade.host.config_dir, files, {**conf.settings, **own})
    except ClusterError as error:
        raise RefusedError(f"Slurm {upgrade.options.version} was tested with the current files. {error}") from error
    saving.check_room(_state_dir(upgrade))
    saving.save(slurm, _state_dir(upgrade), ["job_state", "node_state"], upgrade.host.timeout)
    live, losses = at_risk(slurm.situation()), _rehearsed_losses(upgrade)
    if losses:
        return Answer(warnings=[f"the new slurmctld loses {in_words(losses)}, as upgrade_accept_losses allows."])
    return Answer(notes=[f"the new slurmctld read a copy of the state, and lost nothing ({in_numbers(live)})."])


def raise_timeouts(upgrade: HostUpgrade) -> Answer:
    """Edit slurm.conf, which the new slurmctld will start with. A timeout of 0 is unlimited, and is kept."""
    current, wanted = _timeouts(upgrade), upgrade.options.timeout
    _edit(upgrade, lambda text: with_settings(text, {key: str(wanted) for key in current if 0 < current[key] < wanted}))
    conf = _conf(upgrade)
    if conf.has_slurmdbd:
        _edit(upgrade, lambda text: with_settings(text, {_QUEUE_KEY: str(_queue_limit(conf))}))
    if "primary" not in upgrade.host.roles:
        return Answer()
    upgrade.workspace.note(before=take_baseline(upgrade.slurm, all_accounts(upgrade.slurm)).as_dict())
    # The old slurmctld queues its records while slurmdbd is stopped, and discards those beyond the limit.
    return load_timeouts(upgrade) if conf.has_slurmdbd else Answer()


def restore_timeouts(upgrade: HostUpgrade) -> Answer:
    _edit(upgrade, as_before)
    return load_timeouts(upgrade)


def restore_timeouts_of_backup(upgrade: HostUpgrade) -> Answer:
    """Only a restart reliably makes a backup controller read its files."""
    _edit(upgrade, as_before)
    if "slurmctld" in upgrade.workspace.notes.daemons:
        Service(upgrade.runner, "slurmctld").apply("restart")
    return Answer()


def load_timeouts(upgrade: HostUpgrade) -> Answer:
    slurm = upgrade.slurm
    warnings: List[str] = []
    settings = slurm.settings()
    limit = _conf(upgrade).settings.get(_QUEUE_KEY.lower())
    wanted = {**_timeouts(upgrade), **({_QUEUE_KEY: int(limit)} if limit else {})}
    if all((settings.get(key) or "").split()[:1] == [str(value)] for key, value in wanted.items()):
        return Answer()
    before, service = slurm.situation(), _service(upgrade)
    if not partition_states.kept_on_reconfigure(_text(upgrade)):
        _edit(upgrade, lambda text: with_partition_states(text, _manual_states(upgrade, before.partitions)))
    slurm.reconfigure()
    service.wait_until_healthy(slurm.primary_is_up)
    _edit(upgrade, lambda text: as_before(text, "PartitionName"))
    partition_states.restore(slurm, before.partitions)
    restore_drains(slurm, at_risk(before).drains, warnings.append)
    return Answer(warnings=warnings)


def stop_backup(upgrade: HostUpgrade) -> Answer:
    daemons.stop_and_block(upgrade.runner, "slurmctld")
    return Answer()


def stop_primary(upgrade: HostUpgrade) -> Answer:
    """The conversion may have taken hours, so the final state is rehearsed again."""
    warnings = []
    if _service(upgrade).is_active():
        saving.check_room(_state_dir(upgrade))
        warnings = _queue_warnings(upgrade)
        upgrade.workspace.note(before=take_baseline(upgrade.slurm, list(_baseline(upgrade).usage)).as_dict())
    daemons.stop_and_block(upgrade.runner, "slurmctld")
    state_dir, kept = _state_dir(upgrade), upgrade.workspace.new_folder("state", private=True)
    for name in _state_files(state_dir):
        with open_state_file(state_dir, name) as source:
            _copy(source, os.path.join(kept, name))
    before = _baseline(upgrade)
    accepted = _rehearsed_losses(upgrade)
    upgrade.workspace.note(before=before._replace(must_remain=before.must_remain.without(accepted)).as_dict())
    return Answer(warnings=warnings)


def start_primary(upgrade: HostUpgrade) -> Answer:
    """A partition that was closed manually must not open, even briefly."""
    service, slurm, before = _service(upgrade), upgrade.slurm, _baseline(upgrade)
    warnings: List[str] = []
    daemons.unblock("slurmctld")
    try:
        if not service.is_active():
            _edit(upgrade, lambda text: with_partition_states(text, _manual_states(upgrade, before.partitions)))
            service.do("start")
        service.wait_until_healthy(slurm.primary_is_up)
    except CommandError as error:
        if not _has_scheduled(upgrade):
            stop_if_running(upgrade.runner, "slurmctld")
        return Answer(str(error), has_scheduled="yes" if _has_scheduled(upgrade) else "no")
    finally:
        _edit(upgrade, lambda text: as_before(text, "PartitionName"))
    partition_states.restore(slurm, before.partitions)
    restore_drains(slurm, before.must_remain.drains, warnings.append)
    return Answer(warnings=warnings)


def restore_state(upgrade: HostUpgrade) -> Answer:
    """The new slurmctld may have written state files other than job_state before it failed."""
    daemons.stop_and_block(upgrade.runner, "slurmctld")
    if _has_scheduled(upgrade):
        daemons.unblock("slurmctld")
        return Answer("The new slurmctld has run meanwhile.", has_scheduled="yes")
    state_dir, kept = _state_dir(upgrade), upgrade.workspace.path("state")
    names = os.listdir(kept)
    for name in names:
        with open(os.path.join(kept, name), "rb") as source, as_owner_of(state_dir):
            _copy(source, os.path.join(state_dir, name))
    for name in set(_state_files(state_dir)).difference(names):
        with as_owner_of(state_dir):
            os.unlink(os.path.join(state_dir, name))
    return Answer()


def confirm(upgrade: HostUpgrade) -> Answer:
    before, slurm = _baseline(upgrade), upgrade.slurm
    found = differences(slurm, before)
    drained = at_risk(slurm.situation()).drains
    resumed = AtRisk({}, {node: why for node, why in before.must_remain.drains.items() if node not in drained}, {})
    if resumed:
        found.append(in_words(resumed))
    if found:
        return Answer(f"the cluster has lost {'; '.join(found)}. If that was not intended, see slurmctld's log.")
    return Answer(notes=[f"nothing was lost ({before.in_numbers()})."])


def _rehearsed_losses(upgrade: HostUpgrade) -> AtRisk:
    """Raises unless losses are accepted. The old release is rehearsed too, to exclude losses caused by isolation."""
    new, text, state_dir = new_slurm(upgrade), _text(upgrade), _state_dir(upgrade)
    new_side = Side({"slurm.conf": with_settings(text, new.settings(_conf(upgrade).settings))}, state_dir, new.runner)
    try:
        (old,), after = rehearse(
            upgrade.runner,
            upgrade.host.config_dir,
            [Side({"slurm.conf": text}, state_dir)],
            new_side,
            reconfigures=False,
        )
    except NoRehearsalError as error:
        raise RefusedError(f"the upgrade cannot be rehearsed, since {error}.") from error
    if not old.situation or not after.situation:
        which, log = ("new", after.log) if old.situation else ("installed", old.log)
        raise RefusedError(f"the {which} slurmctld does not start on a copy of the state: {cause_of_failure(log)}.")
    losses = lost(at_risk(old.situation), after.situation)
    if losses and not upgrade.options.accept_losses:
        errors = new_errors(after.log, old.log)
        detail = f"It says: {errors}. " if errors else ""
        raise RefusedError(
            f"on a copy of the state, the new slurmctld loses {in_words(losses)}. {detail}"
            "To upgrade anyway, set upgrade_accept_losses."
        )
    return losses


def _has_scheduled(upgrade: HostUpgrade) -> bool:
    """slurmctld saves job_state as soon as it has accepted or started a job, and when it is stopped."""
    state_dir, kept = _state_dir(upgrade), upgrade.workspace.path("state", "job_state")
    # With root_squash, only the descriptor that the owner has opened can read the file.
    with open_state_file(state_dir, "job_state") as current, open(kept, "rb") as earlier:
        return any(one != other for one, other in itertools.zip_longest(chunks_of(current), chunks_of(earlier)))


def _copy(source: BinaryIO, path: str) -> None:
    """Replace the file instead of writing to it, because it may be a hard link to its `.old` version."""
    with replacing(path) as (target, _):
        shutil.copyfileobj(source, target)


def _state_files(state_dir: str) -> List[str]:
    """Return the files that slurmctld writes. It only reads its key and the job scripts in the subfolders."""
    with as_owner_of(state_dir):
        files = [entry for entry in os.scandir(state_dir) if entry.is_file() and not entry.name.endswith(".key")]
        return [entry.name for entry in files if entry.stat().st_uid == os.geteuid() or entry.name in STATE_FILES]


def _manual_states(upgrade: HostUpgrade, states: Mapping[str, str]) -> Dict[str, str]:
    declared = _conf(upgrade).partition_states
    return {name: state for name, state in states.items() if state != declared.get(name)}


def _baseline(upgrade: HostUpgrade) -> Baseline:
    before = upgrade.workspace.notes.before
    if not before:
        raise RefusedError(f"{upgrade.workspace.folder} has no record of the cluster. Finish the upgrade manually.")
    return Baseline.from_dict(before)


def _queue_limit(conf: SlurmConf) -> int:
    """The result is never below the site's limit, or Slurm's default."""
    default = max(10_000, 2 * int(conf.settings.get("maxjobcount", 10_000)) + 4 * len(conf.nodes))
    fitting = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // _MEMORY_PER_RECORD
    return max(int(conf.settings.get(_QUEUE_KEY.lower(), default)), min(fitting, _MOST_RECORDS))


def _queue_warnings(upgrade: HostUpgrade) -> List[str]:
    limit = int(upgrade.slurm.settings().get(_QUEUE_KEY) or 0)
    queued = upgrade.slurm.accounting_backlog()
    if not 0 < limit / 2 <= queued:
        return []
    return [
        f"slurmctld has queued {queued} accounting records of at most {limit}, and may have discarded others. "
        'Search its log for "purge" and "agent queue is full".'
    ]


def _timeouts(upgrade: HostUpgrade) -> Dict[str, int]:
    settings = _conf(upgrade).settings
    return {key: int(settings.get(key.lower(), default)) for key, default in _TIMEOUTS.items()}


def _edit(upgrade: HostUpgrade, change: Callable[[str], str]) -> None:
    text = _text(upgrade)
    if change(text) != text:
        write_atomically(upgrade.slurm_conf, change(text))


def _text(upgrade: HostUpgrade) -> str:
    return read_text(upgrade.slurm_conf) or ""


def _conf(upgrade: HostUpgrade) -> SlurmConf:
    return read_slurm_conf(upgrade.slurm_conf)


def _state_dir(upgrade: HostUpgrade) -> str:
    return state_dir_in(_conf(upgrade).settings)


def _service(upgrade: HostUpgrade) -> Service:
    return Service(upgrade.runner, "slurmctld", _conf(upgrade).settings.get("slurmctldlogfile"))
