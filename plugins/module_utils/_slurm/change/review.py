"""The checks that a change must pass on the primary."""

from typing import Callable, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ..._errors import ClusterError, RefusedError
from ..._hostlist import expand, fold
from ..conf.removed import removed_settings
from ..conf.secrets import without_words_of
from ..host.managed_file import NOTHING, RESTART_CONTROLLER, texts_of
from ..jobs import WAITING
from ..situation import Situation
from ..trial.files import beside_slurm_conf
from ..trial.slurmd import file_to_be_sent
from ..trial.submit_filter import FILE_NAME, has_submit_filter
from . import guards
from .account_sides import AccountSides, find_accounts
from .accounting_moves import accounting_refusals
from .adoption import adoption_refusals
from .allow import Allowed, parse_allow
from .difference import Change
from .forecast import Forecast, Scope, forecast
from .job_namespaces import namespace_refusals, namespace_warnings
from .licenses import license_refusals
from .live import stored_rows
from .losses import NONE_AT_RISK, AtRisk, at_risk, concerning, in_numbers, in_words
from .node_settings import node_setting_refusals
from .partition_qos import unknown_qos
from .prediction import FindAccounts, Prediction, predict
from .primary import Primary
from .queue_preview import may_reorder
from .starting import NodeReports, start_refusals
from .stranding import may_strand
from .unreached import unreached_refusals
from .untried import path_refusals, untried_keys


class Verdict(NamedTuple):
    """The result of the checks for a change that may proceed."""

    prediction: Prediction = Prediction()
    must_remain: AtRisk = NONE_AT_RISK  # everything that the change must not lose
    forecast: Forecast = Forecast()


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
    _refuse(path_refusals(primary.options, change))
    if change.plan.configless:
        _refuse(file_to_be_sent(primary.folder.path, texts, settings))
    try:
        said = primary.try_files(texts, settings, is_preview)
        return f"{said} {primary.try_submit_filter(texts)}".strip() if _has_new_submit_filter(change) else said
    except ClusterError as error:
        raise type(error)(without_words_of((file.text for file in files if file.secret), str(error))) from None


def guard(primary: Primary, change: Change, lost_devices: Mapping[str, str], previews_queue: bool = False) -> Verdict:
    """Refuse a change of files or accounts that would lose jobs, drains or reservations, or keep a job from starting.

    `lost_devices` holds the device files that disappeared from nodes whose slurmd is running.
    """
    if not primary.release or (change.action.kind == NOTHING and not change.accounts.affects_jobs):
        return Verdict()
    allowed, previews_queue = parse_allow(change.plan.allow), previews_queue and may_reorder(change)

    def accounts(live: Optional[Situation]) -> AccountSides:
        has_queue = not live or any(job.state in WAITING for job in live.jobs.values())
        matter = (has_queue and (may_strand(change) or previews_queue)) or (live and live.reservations)
        return find_accounts(primary, change, bool(matter or untried_keys(change, had_accounts=False)))

    prediction = _predict(primary, change, accounts)
    losing, covered = _loss_refusals(primary, change, prediction, lost_devices)
    exempt = covered.merged_with(prediction.losses or NONE_AT_RISK)
    # With the entry for this change everything is covered, but the summary still says what becomes of the queue.
    scope = Scope(NONE_AT_RISK if allowed.covers("change", change.id) else exempt, allowed.covers("enforcement"))
    found = forecast(primary, change, prediction, scope._replace(previews_queue=previews_queue))
    losing += [*found.refusals, *_enforcement_refusals(primary, change, prediction)]
    _conclude(primary, change, prediction, losing, change.plan.accounts.qos)
    return Verdict(prediction, _must_remain(prediction, covered), found)


def guard_again(primary: Primary, change: Change) -> Verdict:
    """Just before the change goes live, check that it loses nothing that has appeared since `guard`."""
    if change.action.kind == NOTHING or not primary.release:
        return Verdict()
    prediction = _predict(primary, change, lambda _: AccountSides())
    losing, covered = _loss_refusals(primary, change, prediction, {})
    _conclude(primary, change, prediction, losing, ())
    return Verdict(prediction, _must_remain(prediction, covered))


def guard_start(primary: Primary, change: Change, nodes: NodeReports, prediction: Prediction) -> None:
    """Refuse to start a stopped slurmctld on a state that is missing, older than the nodes' jobs, or partly dropped."""
    losing = []
    if change.action.kind == NOTHING and primary.release:
        # Even on unchanged files, a start forgets the partitions that were made with scontrol.
        start = change._replace(action=change.action._replace(kind=RESTART_CONTROLLER))
        prediction = _predict(primary, start, lambda _: AccountSides())
        covered = _allowed_losses(start, prediction, parse_allow(change.plan.allow), by_a_setting=False)
        losing = _predicted_losses(start, prediction, covered)
    losing += start_refusals(primary, change, nodes, prediction)
    _refuse_unless_allowed(change, {f"change:{change.id}": losing})


def report(change: Change, verdict: Verdict, warn: Callable[[str], None]) -> str:
    """Warn about the rehearsal of an accepted change. Return the sentences for the summary."""
    prediction, old = verdict.prediction, change.olds[0]
    warnings = [*verdict.forecast.warnings, *verdict.forecast.refusals]
    if prediction.skipped:
        warnings.append(f"No rehearsal ran, since {prediction.skipped}. Only the built-in safety checks ran.")
    if prediction.accounts.skipped and change.accounts.affects_jobs:
        warnings.append(
            f"The new accounts were not rehearsed, since {prediction.accounts.skipped}. The built-in safety checks "
            "compared the new limits with the jobs."
        )
    if prediction.unseen:
        warnings.append(f"A rehearsal cannot tell whether the change keeps {in_words(prediction.unseen)}.")
    if prediction.losses:
        warnings.append(f"The change loses {in_words(prediction.losses)}.")
    if prediction.before and old:
        warnings += namespace_warnings(prediction.before, old, change.new)
    for warning in warnings:
        warn(warning)
    untried = untried_keys(change, bool(prediction.accounts.after))
    sentences = [f"Not tried, since a trial slurmctld must omit them: {', '.join(untried)}."] if untried else []
    is_rehearsed = prediction.accounts.after or change.action.kind != NOTHING
    if is_rehearsed and prediction.before and prediction.losses is not None and not prediction.losses:
        kept = at_risk(prediction.before).without(prediction.unseen)
        sentences.append(f"A rehearsal lost nothing ({in_numbers(kept)}).")
    return " ".join(sentences)


def _predict(primary: Primary, change: Change, accounts: FindAccounts) -> Prediction:
    try:
        return predict(primary, change, accounts)
    except RefusedError as error:
        raise RefusedError(f"Nothing was changed. {error}") from error


def _loss_refusals(
    primary: Primary, change: Change, prediction: Prediction, lost_devices: Mapping[str, str]
) -> Tuple[List[str], AtRisk]:
    """Also return the losses that slurm_allow permits."""
    allowed, old, before = parse_allow(change.plan.allow), change.olds[0], prediction.before
    work, settings = _workload(primary, change, prediction), _settings_in_force(change, prediction)
    changed = guards.changed_settings(settings, change.new, change.release) if work and settings else {}
    by_a_setting = any(map(allowed.covers, changed))
    covered = _allowed_losses(change, prediction, allowed, by_a_setting)
    losing = _predicted_losses(change, prediction, covered)
    if change.action.kind == NOTHING:
        return losing, covered
    losing += guards.setting_refusals(changed, allowed) + _device_refusals(lost_devices, prediction, allowed)
    if work:
        losing += guards.job_losses(work, [parsed for parsed in change.olds if parsed], change.new, allowed)
        losing += guards.stranded_jobs(work, old, change.new, change.release, allowed) if old else []
    if before and old:
        losing += namespace_refusals(before, old, change.new)
        exempt_nodes = allowed.subjects.get("change_node", set())
        losing += [] if by_a_setting else node_setting_refusals(before, old, change.new, exempt_nodes)
        losing += license_refusals(primary, change, before) if prediction.settings else []
    return losing, covered


def _enforcement_refusals(primary: Primary, change: Change, prediction: Prediction) -> List[str]:
    """A rehearsal with the accounts finds these jobs itself."""
    work, settings = _workload(primary, change, prediction), _settings_in_force(change, prediction)
    is_settled = prediction.accounts.after or parse_allow(change.plan.allow).covers("enforcement")
    if is_settled or not (work and settings and guards.starts_enforcing(settings, change.new)):
        return []
    cluster = f"cluster={change.new.conf.settings['clustername']}"
    stored = stored_rows(primary, change, ["assoc", cluster], ["User", "Account"])
    return guards.without_account(work, [*change.plan.accounts.users, *stored])


def _conclude(
    primary: Primary, change: Change, prediction: Prediction, losing: List[str], qos_to_come: Sequence[str]
) -> None:
    """Add the checks that do not concern jobs, and raise if any check has failed."""
    work, manage_services = _workload(primary, change, prediction), primary.options.manage_services
    fatal = unknown_qos(primary, change, qos_to_come) if manage_services else []
    if prediction.failure and not fatal:
        fatal = [f"slurmctld does not start on the new files and its saved state. It says: {prediction.failure}."]
    is_live = work and change.action.kind != NOTHING
    refusals = {
        f"change:{change.id}": losing,
        "database": accounting_refusals(primary, change) if is_live or change.plan.slurmdbd_hosts else [],
        "partial": unreached_refusals(primary, change, prediction.before) if is_live and manage_services else [],
    }
    _refuse(fatal)
    _refuse_unless_allowed(change, refusals)


def _must_remain(prediction: Prediction, covered: AtRisk) -> AtRisk:
    """Drains are always restored, as long as their nodes still exist."""
    before = at_risk(prediction.before) if prediction.before else NONE_AT_RISK
    return before.without(covered._replace(drains={}))


def _settings_in_force(change: Change, prediction: Prediction) -> Optional[guards.Keys]:
    old = change.olds[0]
    return guards.guarded_settings(prediction.settings) if prediction.settings else old and old.conf.settings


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
    declared = {name for parsed in (*change.olds, change.new) if parsed for name in parsed.conf.partitions}
    manual = sorted({name for job in losses.jobs.values() for name in job.partition.split(",")} - declared)
    if manual:
        said += f" Slurm forgets a partition that was made with scontrol. Add {', '.join(manual)} to slurm_partitions."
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
        "the files again. It would keep the old files, or fail and lose its jobs. Load the driver, or drain the "
        "node and wait for its jobs."
    ]


def _refuse_unless_allowed(change: Change, refusals: Mapping[str, Sequence[str]]) -> None:
    """`refusals` are listed under the entry of slurm_allow that overrides them. The message offers one override."""
    allowed = parse_allow(change.plan.allow)
    entries = [entry for entry, own in refusals.items() if own and not allowed.covers(*entry.split(":"))]
    if entries:
        scope = " It allows this one change." if entries == [f"change:{change.id}"] else ""
        override = f'To go ahead all the same, add "{",".join(entries)}" to slurm_allow.{scope}'
        _refuse([*(refusal for entry in entries for refusal in refusals[entry]), override])


def _refuse(refusals: Sequence[str]) -> None:
    if refusals:
        raise RefusedError("Nothing was changed. " + " ".join(refusals))
