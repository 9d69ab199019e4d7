"""Plays steps on whole hosts, follows the messages' advice, and has the observer check each step."""

import contextlib
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

from tests.cluster.careless.by_hand import BY_HAND
from tests.cluster.careless.faults import FAULTS, mount_disks
from tests.cluster.careless.inventories import CHANGES, CONTROLLER, MISTAKES, NEVER_OVERRIDDEN, Inventory, Repository
from tests.cluster.careless.losses import Intentions, ViolationError, losses
from tests.cluster.careless.observer import NoAnswerError, Observer
from tests.cluster.careless.playbooks import Command
from tests.cluster.careless.users import SHORT, Users
from tests.cluster.harness.upgrading import Upgrading, copies_with_a_higher_version, higher_version
from tests.cluster.harness.waiting import wait_until
from tests.support.run import Played

SITE = Command("site.yml")
_OFFER = re.compile(r'[Aa]dd ((?:"[^"]+"(?:,| and)? )+)to (slurm_allow|restore_allow)')
_START_A_DAEMON = re.compile(r"\b[Ss]tart (it|slurmdbd|the database)")
# The jobs here outlast every wait, and an update that leaves their nodes for later has done its part.
_POSTPONED = re.compile(r"msg: \S+ is not updated, because its jobs outlasted")
_PARTS = ("database,state,configuration", "database,state,configuration", "state", "database", "configuration")
_UPDATE = {"maintenance_check_command": "sinfo -V", "maintenance_wait_timeout": 1, "maintenance_max_nodes": 2}
_MOST_ATTEMPTS = 7
_PROBE = ("--priority=TOP", "--time=1", "--mem=1", "--output=/dev/null", "--wrap=srun true")


class Administrator:
    def __init__(self, site, known=""):
        """`known` is a regular expression for `STEP: KIND` of the violations that are passed over."""
        self._known, self._step = known, None
        self.site, self.hosts, self.log, self.errors = site, site.hosts, [], []
        backup_dir = self.hosts.base / "backups"
        self._users, self._observer = Users(self.hosts), Observer(self.hosts, backup_dir)
        self._inventory = Inventory(site.groups, {**site.variables, "backup_dir": str(backup_dir)})
        self._repository = Repository(self.hosts)
        self._repository.check_out(self._inventory)
        self._backups = {}  # the view from when each was taken
        self._absent_nodes = {}  # the reasons of the nodes that have left the cluster
        self._meant = Intentions()
        mount_disks(self.hosts)
        self._wait_for(self._observer.nodes, "the cluster does not start")
        self._users.begin()
        self._back_up()

    def take(self, step):
        """Raises ViolationError. Returns how the operation ended, in a word."""
        self.log, self.errors, self._meant = [], [], Intentions(drained={"retired"}, resumed={"retired"})
        self._step, chance = step, random.Random(step.seed)
        self._users.come_and_go(chance)
        if step.by_hand:
            BY_HAND[step.by_hand](self._users, chance)
        wanted = self._inventory.copy()
        commands = [self._plan(name, wanted, chance) for name in filter(None, (step.operation, step.beside))]
        used = wanted.copy()
        if step.mistake:
            MISTAKES[step.mistake](used, chance)
        before, backups = self._view(), self._observer.backups()
        if step.operation == "restore":
            before = self._prepare_restore(step, commands[0], before, chance)

        fault = FAULTS[step.fault](self.hosts, chance) if step.fault else contextlib.nullcontext("")
        with self._users.short_jobs() if step.is_busy else contextlib.nullcontext([]) as short_jobs, fault as detail:
            self.log.append(f"Fault: {detail or 'none'}")
            outcome = self._operate(step, commands, self._repository.check_out(used), chance)
        if outcome == "done" and step.mistake and not step.fault:
            # The right inventory might bring back what the wrong one has removed.
            self._compare(before)
        if outcome == "refused":
            self._meant.backup, self._meant.parts, self._meant.announced = None, "", ""
        else:
            self._inventory = wanted
        if outcome != "done" or step.mistake or step.fault or step.operation == "restore":
            self._recover(commands if outcome in ("killed", "failed") else [], chance)

        self._check(before, backups, [] if self._meant.backup else short_jobs)
        return outcome

    def daemons_logs(self):
        show = "sinfo -aNl; squeue -a; journalctl -n 15; tail -n 150 /var/log/slurm/*.log"
        return self.hosts.attempt(CONTROLLER, "sh", "-c", show).stdout

    def _back_up(self):
        view, played = self._view(), self._run(Command("backup.yml"), self._repository.check_out(self._inventory))
        assert played.rc == 0, played.output
        self._backups = dict.fromkeys(self._observer.backups(), view)

    def _plan(self, operation, inventory, chance):
        """Change the inventory for the operation, and return its command."""
        if operation in CHANGES:
            chance.choice(CHANGES[operation])(inventory, chance)
            return SITE.adding("--tags=accounts") if operation == "accounts" else SITE
        if operation == "restore":
            return Command("restore.yml", {"restore_confirm": "lab", "restore_parts": chance.choice(_PARTS)})
        if operation == "upgrade":
            return self._offer_upgrade(inventory)
        if operation == "maintain":
            return Command("maintain.yml", {"maintenance_name": f"update{chance.randrange(10**6)}", **_UPDATE})
        if operation == "drain":
            state = chance.choice(["drained", "resumed"])
            getattr(self._meant, state).add("new fans")
            where = {"drain_nodes": chance.choice(inventory.nodes), "drain_reason": "new fans"}
            return Command("drain.yml", {"drain_state": state, **where})
        return Command("backup.yml")

    def _offer_upgrade(self, inventory):
        """The first upgrade is to copies of the installed packages. Later ones find the hosts that were left out."""
        release = self.hosts.release
        if "slurm_repository" not in self.site.variables:
            Upgrading(self.site, copies_with_a_higher_version(release), higher_version(release))
        for edited in (inventory, self._inventory):
            edited.variables["slurm_repository"] = self.site.variables["slurm_repository"]
        return Command("upgrade.yml", {"upgrade_version": higher_version(release), "upgrade_batch_size": "100%"})

    def _prepare_restore(self, step, command, view, chance):
        """Usually the administrator waits until the jobs that have started since the backup have ended."""
        saved = self._backups[max(self._observer.backups())]
        self._meant.backup, self._meant.parts = saved, command.variables["restore_parts"]
        if step.is_killed or step.fault in ("missing_mount", "typo_that_stops_the_controller"):
            self._meant.announced = None
        for _ in range(5 if chance.random() < 0.7 else 0):
            ran_then = {name for name, job in saved.jobs.items() if job.is_alive}
            self._users.end([name for name, job in view.jobs.items() if job.is_alive and name not in ran_then])
            view = self._view()
        return view

    def _operate(self, step, commands, inventory, chance):
        if step.beside:
            return self._run_together(commands, inventory, chance.uniform(0, 4))
        command, unchanged = commands[0], self._observer.fingerprint()
        checked = self._run(command.adding("--check"), inventory)
        self._expect_unchanged(unchanged, "--check has changed something")
        if step.is_killed and checked.rc == 0:
            tasks = chance.randint(1, int(checked.output.count("TASK [") * 1.8) + 1)
            played = self._noted(f"{command}, killed", command.run_and_kill(inventory, tasks, chance.uniform(0, 2)))
            return "done" if played.rc == 0 else "killed"
        played = self._run(command, inventory)
        # A full disk shows only when something is written, and short jobs change what is at risk.
        if bool(checked.rc) != bool(played.rc) and not (step.is_busy or step.fault == "full_disk"):
            self._report("--check disagrees", f"it exits with {checked.rc}, and the real run with {played.rc}")
        if played.rc == 0:
            return "done"
        if not (checked.rc or "Nothing was changed" in played.text):
            return "failed"
        self._expect_unchanged(unchanged, "a refused run has changed something")
        if step.overrides and step.mistake not in NEVER_OVERRIDDEN and step.fault != "missing_mount":
            overriding = self._overriding(command, played)
            if overriding:
                return "failed" if self._run(overriding, inventory).rc else "overridden"
        return "refused"

    def _run_together(self, commands, inventory, delay):
        with ThreadPoolExecutor() as pool:
            first = pool.submit(self._run, commands[0], inventory)
            time.sleep(delay)
            results = [self._run(commands[1], inventory), first.result()]
        return "failed" if any(played.rc for played in results) else "done"

    def _recover(self, repeated, chance):
        """With the right inventory, repeat what was cut short, and do as the messages say until site.yml succeeds."""
        inventory = self._repository.check_out(self._inventory)
        for command in repeated:
            self._run(command, inventory)
        command, has_started_daemons = SITE, False
        for _ in range(_MOST_ATTEMPTS):
            played = self._run(command, inventory)
            if played.rc == 0 and command.playbook == SITE.playbook:
                return
            advised = SITE if played.rc == 0 else self._advised(command, played, chance)
            if not advised and not has_started_daemons and _START_A_DAEMON.search(played.text):
                self.hosts.attempt(CONTROLLER, "systemctl", "start", "mariadb", "slurmdbd")
                advised, has_started_daemons = command, True
            if not advised:
                break
            command = advised
        raise ViolationError("the advice leads nowhere", f"{command} ends with {played.text[-1500:]}")

    def _advised(self, command, played, chance):
        if overriding := self._overriding(command, played):
            return overriding
        if "restore_abandon" in played.text and command.playbook != "restore.yml" and chance.random() < 0.5:
            return Command("restore.yml", {"restore_confirm": "lab", "restore_parts": self._meant.parts})
        if "restore_abandon" in played.text and "restore_abandon" not in command.variables:
            return Command("restore.yml", {"restore_abandon": True})
        if re.search(r"[Rr]un restore\.yml again", played.text) and command.playbook != "restore.yml":
            return Command("restore.yml", {"restore_confirm": "lab", "restore_parts": self._meant.parts})
        if re.search(r"[Rr]un (upgrade\.yml|with upgrade_version)", played.text):
            return self._offer_upgrade(self._inventory)
        return None

    def _overriding(self, command, played):
        """Return the command with the override that its refusal offers, or None."""
        offers = _OFFER.findall(played.text)
        if not offers:
            return None
        variable = offers[0][1]
        earlier = set(filter(None, command.variables.get(variable, "").split(",")))
        entries = earlier.union(*(re.findall(r'"([^"]+)"', quoted) for quoted, _ in offers))
        self._meant.overridden += played.text[played.text.rfind("Nothing was changed") :].partition("PLAY RECAP")[0]
        return command.adding(**{variable: ",".join(sorted(entries))}) if entries != earlier else None

    def _check(self, before, backups, short_jobs):
        self._check_short_jobs(short_jobs)
        after, nodes = self._compare(before), {**self._absent_nodes, **before.nodes}
        self._absent_nodes = {name: reason for name, reason in nodes.items() if name not in after.nodes}
        now = self._observer.backups()
        if any(backups.values()) and not any(now.values()):
            raise ViolationError("the last good backup is lost", f"{backups} became {now}")
        self._backups = {name: self._backups.get(name, before) for name in now}
        if missing := set(self._inventory.nodes) - set(after.nodes):
            raise ViolationError("the cluster is not healthy", f"it lacks {sorted(missing)}")
        if self._observer.can_take_a_job():
            argv = ["sbatch", "--parsable", f"--job-name={SHORT}", *_PROBE]
            self._check_short_jobs([self.hosts.attempt(CONTROLLER, *argv).stdout.strip()], must_run=True)

    def _compare(self, before):
        after = self._view()
        for kind, subject in losses(before._replace(nodes={**self._absent_nodes, **before.nodes}), after, self._meant):
            self._report(kind, subject)
        return after

    def _report(self, kind, detail):
        """For a violation after which the round could go on."""
        if not (self._known and re.search(self._known, f"{self._step}: {kind}")):
            raise ViolationError(kind, detail)

    def _check_short_jobs(self, jobs, must_run=False):
        """Each job that Slurm has accepted must be recorded as completed, unless it has only waited."""
        kind = "the cluster is not healthy" if must_run else "a short job is lost"
        self._wait_for(self._observer.nodes, kind)
        waiting = set()

        def end_waiting_jobs():
            pending = [] if must_run else self._observer.short_jobs("pending")
            self._users.end(pending)
            waiting.update(pending)

        def unrecorded():
            # Slurm requeues a job that it has sent to a stopped slurmd, and takes up to 90 seconds over that.
            if self._step.fault == "stopped_daemon":
                end_waiting_jobs()
            recorded = self._observer.recorded()
            expected = (job for job in jobs if job not in waiting and not self._meant.accepts(job))
            return {job: recorded.get(job) for job in expected if recorded.get(job) != "COMPLETED"}

        end_waiting_jobs()
        self._wait_for(lambda: not unrecorded(), kind, lambda: f"sacct has {unrecorded()}")

    def _wait_for(self, condition, kind, detail=None):
        def holds():
            with contextlib.suppress(NoAnswerError):
                return condition()

        try:
            wait_until(holds, "", timeout=150)
        except TimeoutError:
            try:
                raise ViolationError(kind, (detail or condition)()) from None
            except NoAnswerError as error:
                raise ViolationError("the cluster is not healthy", error) from None

    def _view(self):
        try:
            return self._observer.view()
        except NoAnswerError as error:
            raise ViolationError("the cluster is not healthy", error) from None

    def _expect_unchanged(self, fingerprint, kind):
        if differences := fingerprint ^ self._observer.fingerprint():
            self._report(kind, sorted(differences)[:10])

    def _run(self, command, inventory):
        played = command.run(inventory)
        if command.playbook == "restore.yml" and self._meant.announced is not None:
            self._meant.announced += " ".join(re.findall(r"discarded: .*?\.(?: |$)", played.text))
        return self._noted(command, played)

    def _noted(self, command, played):
        self.log.append(f"$ {command}\n{played.output}exit status {played.rc}")
        if 0 < len(_POSTPONED.findall(played.text)) == played.text.count("fatal: ["):
            played = Played(0, played.output)
        if played.rc and "--check" not in str(command):
            self.errors.append(f"{command}: {played.text.rpartition(' msg: ')[2].partition(' PLAY RECAP')[0][:400]}")
        if re.search("Traceback|Internal error|without a message", played.text):
            raise ViolationError("a run ends with a traceback", command)
        return played
