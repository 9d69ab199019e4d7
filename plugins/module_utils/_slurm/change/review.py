"""Everything that is checked on the controller before new files may go live."""

import contextlib
import os
from typing import Any, Callable, Dict, Iterator, List, Mapping, Optional, Sequence

from ..._errors import CommandError, RefusedError
from ..._hostlist import expand, fold
from ..._runner import Runner
from ..conf.removed import removed_settings
from ..host.files import NAMES, adoption_problem, is_foreign, read_journal, read_set
from ..host.installation import installed_release, slurm_uid
from ..jobs import read_jobs
from ..nodes import read_nodes
from ..settings import parse_release, read_settings
from ..trial.slurmctld import check_with_slurm, scratch_conf
from . import guards
from .allow import parse_allow
from .compare import NOTHING, Action, Parsed, choose_action, parse_old_set, parse_set, with_own_gres

# Where neither an installed Slurm nor slurm_version says, nothing is assumed that the oldest release lacks.
_OLDEST = "22.05"


class Change:
    """The way from the controller's files to the plan's. `plan` comes from the _slurm_plan filter."""

    def __init__(
        self, runner: Runner, folder: str, plan: Mapping[str, Any], manage_services: bool, own_gres: Mapping[str, Any]
    ) -> None:
        self.runner, self.folder, self.plan, self.manage_services = runner, folder, plan, manage_services
        self.allowed = parse_allow(plan["allow"])
        self.journal = read_journal(folder)
        self.current = read_set(folder, NAMES)
        self.wanted = {**self.current, **plan["files"]}
        self.previous = self.journal.previous if self.journal else self.current
        self.pending = self.current != self.wanted or self.journal is not None
        self.release = installed_release(runner, "slurmctld") or parse_release(plan["release"] or _OLDEST)
        self.new = parse_set(folder, self.wanted)
        # After a run that was killed, the daemons may have either set.
        self._sets = [self.previous] if self.previous == self.current else [self.previous, self.current]
        self.olds = [self.new if files == self.wanted else parse_old_set(folder, files) for files in self._sets]
        if own_gres and (not self.previous["gres.conf"] or is_foreign(self.previous["gres.conf"])):
            self.olds = [old and with_own_gres(old, own_gres) for old in self.olds]
        self.action: Action = choose_action(self.olds if self.pending else [], self.new, self.release)

    def review(self, adopt: bool, check_mode: bool, warn: Callable[[str], None]) -> str:
        """Raises with the reasons not to go on. Returns a sentence on what checked the files."""
        replaced = {name: self.current[name] for name in self.plan["files"]}
        _refuse([] if adopt else adoption_problem(self.folder, replaced))
        removed = removed_settings({**self.new.conf.settings, **self.new.cgroup}, self.release)
        _refuse([setting.message for setting in removed if setting.fatal])
        for setting in removed:
            warn(setting.message)
        if not self.runner.find("slurmctld"):
            return "Slurm is not installed here, so only our own checks ran."
        if check_mode and self.new.conf.settings.get("slurmuser") == "slurm" and slurm_uid() is None:
            checked_by = "Slurm reads no files until the user slurm exists, so only our own checks ran."
        else:
            checked_by = check_with_slurm(self.runner, self.folder, self.plan["files"], self.new.conf.settings)
        self.guard(self.plan["declared"])
        return checked_by

    def guard(self, declared: Mapping[str, Sequence[str]]) -> None:
        """Refuse what would lose jobs. `declared` has the QOS and users that will exist by the time it is live."""
        if self.action.kind == NOTHING:
            return
        refusals = self._unknown_qos(declared["qos"])
        work = self._workload()
        if work:
            olds = [old for old in self.olds if old]
            refusals += guards.job_losses(work, olds, self.new, self.release, self.allowed)
            if guards.starts_enforcing(work, self.new) and not self.allowed.covers("enforcement"):
                refusals += guards.without_account(work, [*declared["users"], *self._stored("assoc", "User,Account")])
            if self.manage_services and not self.allowed.covers("partial"):
                refusals += self._left_out()
        _refuse(refusals)

    @contextlib.contextmanager
    def reaching_controller(self) -> Iterator[Optional[Runner]]:
        """A runner whose commands reach the live controller, or None if it does not answer."""
        known = [files for files, old in zip(self._sets, self.olds) if old]
        for files in known or ([self.wanted] if self.current["slurm.conf"] else []):
            with scratch_conf(self.folder, files["slurm.conf"] or "") as path:
                runner = self.runner.with_env(SLURM_CONF=path)
                if " is UP" in runner.attempt(["scontrol", "ping"]).stdout:
                    yield runner
                    return
        yield None

    def _workload(self) -> Optional[guards.Workload]:
        with self.reaching_controller() as runner:
            if runner:
                return guards.live_workload(read_settings(runner), read_nodes(runner), read_jobs(runner))
        old: Optional[Parsed] = self.olds[0]
        # A run that stopped the controller for this very change had asked it first.
        if not old or (self.journal and self.journal.approved == self.plan["files"]):
            return None
        state = os.path.join(old.conf.settings.get("statesavelocation", "/var/spool"), "job_state")
        return guards.presumed_workload(old) if self.manage_services and os.path.exists(state) else None

    def _unknown_qos(self, declared: Sequence[str]) -> List[str]:
        def named(parsed: Parsed) -> Dict[str, str]:
            return {
                part.keys["qos"].lower(): name for name, part in parsed.conf.partitions.items() if "qos" in part.keys
            }

        fine = {"normal", *map(str.lower, declared), *(named(self.olds[0]) if self.olds[0] else ())}
        unsure = {qos: partition for qos, partition in named(self.new).items() if qos not in fine}
        stored = self._stored("qos", "Name") if unsure else []
        return [
            f'Partition "{partition}" names the QOS {qos}, which slurmdbd does not list, and slurmctld would die of '
            "it. Add it to slurm_qos."
            for qos, partition in unsure.items()
            if qos not in stored and self.manage_services
        ]

    def _stored(self, entity: str, fields: str) -> List[str]:
        """Rows of slurmdbd, with a colon between the fields. A slurmdbd that is not there yet has none."""
        argv = ["sacctmgr", "--noheader", "--parsable2", "show", entity, f"format={fields}"]
        if entity == "assoc":
            argv.append(f"cluster={self.new.conf.settings['clustername']}")
        with scratch_conf(self.folder, self.plan["files"]["slurm.conf"]) as path, contextlib.suppress(CommandError):
            return self.runner.run(argv, env={"SLURM_CONF": path}).replace("|", ":").split()
        return []

    def _left_out(self) -> List[str]:
        left_out = self.plan["left_out"]
        # A configless slurmd gets the files from the reconfigure itself.
        served = self.action.kind == "reconfigure" and self.plan["configless"]
        missed = [*left_out["controllers"], *(set(expand("" if served else left_out["nodes"])) & self.action.needs)]
        if not missed:
            return []
        return [
            f"This change needs the daemons of {fold(missed)}, which --limit leaves out: "
            f'{"; ".join(self.action.reasons)}. Include them, or add "partial" to slurm_allow.'
        ]


def _refuse(refusals: Sequence[str]) -> None:
    if refusals:
        raise RefusedError("Nothing was changed. " + " ".join(refusals))
