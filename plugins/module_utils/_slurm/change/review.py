"""The checks that a change must pass on the primary."""

from typing import Callable, List, Mapping, NamedTuple, Optional, Sequence

from ..._errors import ClusterError, RefusedError
from ..._hostlist import expand, fold
from ..conf.removed import removed_settings
from ..conf.secrets import without_words_of
from ..host.managed_file import NOTHING, texts_of
from ..trial.files import beside_slurm_conf
from ..trial.slurmd import file_to_be_sent
from ..trial.submit_filter import FILE_NAME, has_submit_filter
from . import guards
from .accounting_moves import accounting_refusals
from .adoption import adoption_refusals
from .allow import Allowed, parse_allow
from .difference import Change
from .job_namespaces import namespace_refusals, namespace_warnings
from .licenses import license_refusals
from .live import stored_rows
from .losses import NONE_AT_RISK, AtRisk, at_risk, concerning, in_numbers, in_words
from .partition_qos import unknown_qos
from .plan import Accounts
from .prediction import Prediction, predict
from .preemption import preemption_refusals
from .primary import Primary
from .starting import NodeReports, start_refusals
from .unreached import unreached_refusals


class Verdict(NamedTuple):
    """The result of the checks for a change that may proceed."""

    prediction: Prediction = Prediction()
    must_remain: AtRisk = NONE_AT_RISK  # everything that the change must not lose


def try_files(primary: Primary, change: Change, is_preview: bool, warn: Callable[[str], None]) -> str:
    """Return a sentence on what checked the files. Raise if they need slurm_adopt, or if Slurm rejects them."""
    files = change.plan.primary_files
    installs_skipped = is_preview and primary.options.manage_packages
    _refuse(adoption_refusals(primary.options, primary.folder, files, change.current, installs_skipped))
    removed = removed_settings({**change.new.conf.settings, **change.new.cgroup}, change.release)
    _refuse([setting.message for setting in removed if setting.fatal])
    for setting in removed:
        warn(setting.message)
    if not primary.release and primary.options.runner().has_own_slurm:
        return "slurmctld is not in slurm_bin_dir or the sbin folder beside it, so only our own checks ran."
    if not primary.release:
        return "Slurm is not installed here, so only our own checks ran."
    texts, settings = beside_slurm_conf(primary.folder.path, change.wanted, change.files), change.new.conf.settings
    if installs_skipped:
        settings = {key: value for key, value in settings.items() if key not in change.plan.awaiting_packages}
    if change.plan.configless:
        _refuse(file_to_be_sent(primary.folder.path, texts, settings))
    try:
        said = primary.try_files(texts, settings, is_preview)
        return f"{said} {primary.try_submit_filter(texts)}".strip() if _has_new_submit_filter(change) else said
    except ClusterError as error:
        raise type(error)(without_words_of((file.text for file in files if file.secret), str(error))) from None


def guard(primary: Primary, change: Change, to_come: Accounts, lost_devices: Mapping[str, str]) -> Verdict:
    """Refuse a change that would lose jobs, drains or reservations.

    `to_come` is what this run adds to slurmdbd before the change is active. `lost_devices` holds the device files
    that disappeared from nodes whose slurmd is running.
    """
    if change.action.kind == NOTHING or not primary.release:
        return Verdict()
    allowed, manage_services = parse_allow(change.plan.allow), primary.options.manage_services
    try:
        prediction = predict(primary, change)
    except RefusedError as error:
        raise RefusedError(f"Nothing was changed. {error}") from error
    old, work = change.olds[0], _workload(primary, change, prediction)
    settings = guards.guarded_settings(prediction.settings) if prediction.settings else old and old.conf.settings
    changed = guards.changed_settings(settings, change.new, change.release) if work and settings else {}
    covered = _allowed_losses(change, prediction, allowed, any(map(allowed.covers, changed)))

    losing = _predicted_losses(change, prediction, covered) + guards.setting_refusals(changed, allowed)
    losing += _device_refusals(lost_devices, prediction, allowed)
    if work:
        losing += guards.job_losses(work, [parsed for parsed in change.olds if parsed], change.new, allowed)
        losing += guards.stranded_jobs(work, old, change.new, change.release, allowed) if old else []
    losing += preemption_refusals(prediction.before, old, change.new) if prediction.before and old else []
    losing += namespace_refusals(prediction.before, old, change.new) if prediction.before and old else []
    losing += license_refusals(primary, change, prediction.before) if prediction.settings and prediction.before else []
    refusals = _unless_allowed(change, losing)
    if work and old and not allowed.covers("database"):
        refusals += accounting_refusals(primary, old.conf, change.new.conf)
    if prediction.failure:
        refusals.append(
            f"slurmctld does not start on the new files and its saved state. It says: {prediction.failure}."
        )
    refusals += unknown_qos(primary, change, to_come.qos) if manage_services else []
    if work and settings and guards.starts_enforcing(settings, change.new) and not allowed.covers("enforcement"):
        cluster = f"cluster={change.new.conf.settings['clustername']}"
        stored = stored_rows(primary, change, ["assoc", cluster], ["User", "Account"])
        refusals += guards.without_account(work, [*to_come.users, *stored])
    if work and manage_services and not allowed.covers("partial"):
        refusals += unreached_refusals(primary, change, prediction.before)
    _refuse(refusals)
    before = at_risk(prediction.before) if prediction.before else NONE_AT_RISK
    # Drains are always restored, as long as their nodes still exist.
    return Verdict(prediction, before.without(covered._replace(drains={})))


def guard_start(primary: Primary, change: Change, nodes: NodeReports, prediction: Prediction) -> None:
    """Refuse to start a stopped slurmctld on a state that is missing, or older than the nodes' jobs."""
    _refuse(_unless_allowed(change, start_refusals(primary, change, nodes, prediction)))


def report(change: Change, prediction: Prediction, warn: Callable[[str], None]) -> str:
    """Warn about the rehearsal of an accepted change. Return a sentence for the summary if nothing was lost."""
    if prediction.skipped:
        warn(f"No rehearsal ran, since {prediction.skipped}. Only the built-in safety checks ran.")
    if prediction.unseen:
        warn(f"A rehearsal cannot tell whether the change keeps {in_words(prediction.unseen)}.")
    if prediction.losses:
        warn(f"The change loses {in_words(prediction.losses)}.")
    old = change.olds[0]
    for warning in namespace_warnings(prediction.before, old, change.new) if prediction.before and old else ():
        warn(warning)
    in_files = {name for parsed in (*change.olds, change.new) if parsed for name in parsed.conf.partitions}
    made_by_hand = sorted(set(prediction.before.partitions) - in_files) if prediction.before else []
    if made_by_hand and "keeppartinfo" not in change.new.conf.settings.get("reconfigflags", "").lower():
        names = ", ".join(made_by_hand)
        warn(f"The partition {names} was created with scontrol and will be removed. Add it to slurm_partitions.")
    if prediction.losses is None or prediction.losses or not prediction.before:
        return ""
    return f"A rehearsal lost nothing ({in_numbers(at_risk(prediction.before).without(prediction.unseen))})."


def _has_new_submit_filter(change: Change) -> bool:
    old = change.olds[0]
    is_new = not (old and has_submit_filter(old.conf.settings)) or any(
        change.previous[name] != text for name, text in change.wanted.items() if name.endswith(".lua")
    )
    is_tried = change.wanted.get(FILE_NAME) is not None and not parse_allow(change.plan.allow).covers("job_submit")
    return is_new and is_tried and has_submit_filter(change.new.conf.settings)


def _workload(primary: Primary, change: Change, prediction: Prediction) -> Optional[guards.Workload]:
    if prediction.before:
        endangered = None if prediction.losses is None else prediction.losses.jobs.values()
        return guards.known_workload(prediction.before, endangered)
    old, journal = change.olds[0], change.journal
    # If an earlier run stopped the controller for this same change, that run checked the jobs just before.
    was_asked = journal and journal.stopped_controller and journal.approved == texts_of(change.plan.primary_files)
    is_at_stake = prediction.skipped and primary.options.manage_services and not was_asked
    return guards.presumed_workload(old) if old and is_at_stake else None


def _allowed_losses(change: Change, prediction: Prediction, allowed: Allowed, by_a_setting: bool) -> AtRisk:
    """Return the losses that slurm_allow permits."""
    everything = at_risk(prediction.before) if prediction.before else NONE_AT_RISK
    everything = everything.merged_with(prediction.losses or NONE_AT_RISK)
    if by_a_setting or allowed.covers("change", change.id):
        return everything
    nodes = allowed.subjects.get("remove_node", set()) - set(change.new.conf.nodes)
    partitions = allowed.subjects.get("remove_partition", set()) - set(change.new.conf.partitions)
    released = {name: found for name, found in everything.reservations.items() if name in change.released}
    allowed_to_go = concerning(everything, nodes | allowed.subjects.get("change_node", set()), partitions)
    return allowed_to_go.merged_with(NONE_AT_RISK._replace(reservations=released))


def _predicted_losses(change: Change, prediction: Prediction, covered: AtRisk) -> List[str]:
    if prediction.dropped:
        return [
            "slurmctld does not start on the files in place, and with the new files it drops part of its saved state. "
            f"It says: {prediction.dropped}. Add what was configured by hand to the inventory."
        ]
    losses = (prediction.losses or NONE_AT_RISK).without(covered)
    # A node is drained before it is removed, so losing the drain of a removed node is acceptable.
    if not (losses.jobs or losses.reservations or set(losses.drains) & set(change.new.conf.nodes)):
        return []
    said = f" Slurm says: {prediction.said}." if prediction.said else ""
    nodes = change.new.conf.nodes
    if any(nodes.get(name, {}).get("state", "").upper() == "IDLE" for name in losses.drains):
        said += " State=IDLE on a node's line makes Slurm forget its drain. Remove State=IDLE."
    return [f"A rehearsal on a copy of the state shows that the change loses {in_words(losses)}.{said}"]


def _device_refusals(lost_devices: Mapping[str, str], prediction: Prediction, allowed: Allowed) -> List[str]:
    """A node that is out of service and has no job is no worse off if its slurmd fails."""
    found = at_risk(prediction.before) if prediction.before and lost_devices else NONE_AT_RISK
    busy = {name for nodes in {job.nodes for job in found.jobs.values() if job.is_running} for name in expand(nodes)}
    nodes = allowed.refused("change_node", (name for name in lost_devices if name in busy or name not in found.drains))
    if not nodes:
        return []
    return [
        f"{fold(nodes)} has lost {lost_devices[nodes[0]]}, which gres.conf names. Its slurmd runs, but cannot read "
        "the files again. It would keep the old files, or fail and lose its jobs. Load the driver; or drain the "
        f'node and wait for its jobs; or add "change_node:{fold(nodes)}" to slurm_allow.'
    ]


def _unless_allowed(change: Change, refusals: Sequence[str]) -> List[str]:
    entry = f'To go ahead all the same, add "change:{change.id}" to slurm_allow. It allows this one change.'
    return [*refusals, entry] if refusals and not parse_allow(change.plan.allow).covers("change", change.id) else []


def _refuse(refusals: Sequence[str]) -> None:
    if refusals:
        raise RefusedError("Nothing was changed. " + " ".join(refusals))
