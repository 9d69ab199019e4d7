"""Controls Slurm's daemons through systemd, and reports their log errors when they fail."""

import contextlib
import os
import re
import signal
import time
from typing import Callable, Iterable, List, Optional

from ..._errors import CommandError, InputError
from ..._files import remove_file, write_atomically
from ..._runner import Runner
from ..._waiting import wait_until
from ..conf.secrets import without_secrets
from .files import read_text

# The action that a running daemon may still need in order to use its files, from least to most disruptive.
PENDING_ACTIONS = ("none", "reload", "restart")
_HEALTHY_SECONDS = 1.5
# A daemon that lacks a file logs this message for a minute, and then exits.
WAITS_FOR_A_FILE = ", retrying in 1sec up to 60sec"
# Slurm logs these as errors on every first start, and without a network.
_NOISE = re.compile(
    r"state (save )?file|to recover|pidfile|MailProg|Unable to resolve|getaddrinfo|slurm_set_addr|PMIx|pmix|mpi/"
    r"|may be lost|slurm_get_port|failure on|_set_slurmd_addr|accounting information",
)


def errors_in(log: Iterable[str]) -> List[str]:
    """Return each error once, without its timestamp and daemon name."""
    errors = (line for line in log if "fatal:" in line or ("error:" in line and not _NOISE.search(line)))
    return list(
        dict.fromkeys(
            re.sub(r"^(\[[^\]]*\] |[\w.-]+: )+?(?=error|fatal)", "", line) for line in map(without_secrets, errors)
        )
    )


def last_errors(log: str) -> str:
    """Return the last errors in a daemon's output, or its last lines if there are no errors."""
    lines = without_secrets(log).splitlines()
    return " | ".join((errors_in(lines) or list(dict.fromkeys(filter(None, lines))))[-5:]) or "nothing"


def unit_processes(daemon: str, proc: str = "/proc") -> List[int]:
    """Return the daemon's processes in its unit's cgroup, excluding jobs and daemons in containers."""
    found = []
    for pid in filter(str.isdecimal, os.listdir(proc)):
        with contextlib.suppress(OSError, InputError):
            if (
                read_text(f"{proc}/{pid}/comm") == f"{daemon}\n"
                and re.search(rf"/{daemon}\.service(/|$)", read_text(f"{proc}/{pid}/cgroup") or "", re.MULTILINE)
                and os.readlink(f"{proc}/{pid}/ns/pid") == os.readlink(f"{proc}/self/ns/pid")
            ):
                found.append(int(pid))
    return found


def listens(port: int) -> bool:
    tables = "".join(read_text(f"/proc/net/{table}") or "" for table in ("tcp", "tcp6"))
    return bool(re.search(rf":{port:04X} 0+:0000 0A ", tables))


class Service:
    def __init__(self, runner: Runner, name: str, log_file: Optional[str] = None) -> None:
        self.name = name
        self._runner = runner
        self._log_file = log_file
        self._log_start = os.path.getsize(log_file) if log_file and os.path.isfile(log_file) else 0
        self._since = int(time.time())
        # In /run, since a reboot leaves nothing pending.
        self._pending_file = f"/run/hpcops-{name}.pending"

    def is_active(self) -> bool:
        return self._runner.attempt(["systemctl", "is-active", "--quiet", self.name]).rc == 0

    def has_stopped(self) -> bool:
        """A service that is reloading or starting has not stopped."""
        return self._runner.attempt(["systemctl", "is-active", self.name]).stdout.strip() in ("failed", "inactive")

    def property(self, name: str) -> List[str]:
        """Return the values of a systemd property of the unit."""
        shown = self._runner.attempt(["systemctl", "show", f"--property={name}", self.name]).stdout
        return [line.partition("=")[2] for line in shown.splitlines()]

    def pending_action(self) -> str:
        return read_text(self._pending_file) or "none"

    def mark_pending(self, action: str) -> None:
        """Call this before changing the files, so that the next run completes the action if this run is killed."""
        action = max(action, self.pending_action(), key=PENDING_ACTIONS.index)
        if action != "none":
            write_atomically(self._pending_file, action)

    def pending_since(self) -> int:
        """Return when the daemon's files last changed. Log messages about the new files come after that time."""
        if os.path.exists(self._pending_file):
            self._since = min(self._since, int(os.path.getmtime(self._pending_file)))
        return self._since

    def clear_pending(self) -> None:
        remove_file(self._pending_file)

    def do(self, verb: str) -> None:
        """Run systemctl with `start`, `restart`, `reload` or `stop`."""
        if verb in ("start", "restart"):
            self._runner.attempt(["systemctl", "reset-failed", self.name])
        if verb == "start" and self.property("UnitFileState") != ["enabled"]:
            self._runner.run(["systemctl", "enable", "--quiet", self.name])
        result = self._runner.attempt(["systemctl", verb, self.name])
        if result.rc:
            raise self.failure(f"did not {verb}", result.stderr)

    def apply(self, step: str) -> None:
        """Run one of the verbs of `do`, or nothing for `none`, and clear the pending action."""
        if step in ("start", "restart"):
            try:
                self._start_and_check(step)
            except CommandError:
                if self.is_active() or not self._end_stray_processes():
                    raise
                self._start_and_check("start")
        elif step != "none":
            self.do(step)
        if step == "stop":
            self._end_stray_processes()
        self.clear_pending()

    def is_on(self) -> bool:
        """Whether the service is running, or is enabled to start at boot."""
        return not self.has_stopped() or self.property("UnitFileState") == ["enabled"]

    def turn_off(self) -> None:
        if not self.has_stopped():
            self.apply("stop")
        if self.property("UnitFileState") == ["enabled"]:
            self._runner.run(["systemctl", "disable", "--quiet", self.name])
        self.clear_pending()

    def wait_until_healthy(self, answers: Callable[[], bool] = lambda: True) -> None:
        """The daemon must stay healthy for a while, because systemd reports success even if it exits soon after."""
        healthy_at: List[float] = []

        def has_stayed_healthy() -> bool:
            state = self._runner.attempt(["systemctl", "is-active", self.name]).stdout.strip()
            if state in ("failed", "inactive"):
                raise self.failure("has stopped")
            healthy_at[:] = [*healthy_at, time.monotonic()] if state == "active" and answers() else []
            return bool(healthy_at) and healthy_at[-1] - healthy_at[0] >= _HEALTHY_SECONDS

        if not wait_until(has_stayed_healthy, self._runner.timeout + _HEALTHY_SECONDS, longest_pause=0.3):
            raise self.failure(f"does not answer after {self._runner.timeout:g} seconds (slurm_timeout)")

    def check_files(self) -> None:
        if WAITS_FOR_A_FILE in "".join(self._log()):
            raise self.failure("lacks a file")

    def failure(self, what: str, stderr: str = "") -> CommandError:
        log = "\n".join([stderr, *self._log()])
        return CommandError(f"{self.name} {what}. It says: {last_errors(log)}")

    def _start_and_check(self, verb: str) -> None:
        self.do(verb)
        self.wait_until_healthy()
        self.check_files()

    def _end_stray_processes(self) -> bool:
        """A slurmd stopped during a reconfigure leaves its new process on the port, and systemd does not kill it."""
        strays = unit_processes(self.name)
        for pid in strays:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        if not wait_until(lambda: set(strays).isdisjoint(unit_processes(self.name)), self._runner.timeout):
            raise CommandError(f"{self.name} is stopped, but its process {strays[0]} does not exit. Kill the process.")
        return bool(strays)

    def _log(self) -> List[str]:
        log = []
        if self._runner.find("journalctl"):
            # The journal may not have the daemon's last messages yet.
            self._runner.attempt(["journalctl", "--sync"])
            options = ["--no-pager", "--output=cat", "--lines=200", f"--since=@{self._since}"]
            argv = ["journalctl", *options, "-u", self.name]
            log.append(self._runner.attempt(argv).stdout)
        if self._log_file and os.path.isfile(self._log_file):
            with open(self._log_file, "rb") as file:
                file.seek(max(self._log_start, os.path.getsize(self._log_file) - (1 << 16)))
                log.append(file.read().decode("utf-8", "replace"))
        return log
