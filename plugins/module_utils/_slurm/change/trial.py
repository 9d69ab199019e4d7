"""The installed Slurm's own verdict on new files, from a slurmctld that can reach nothing."""

import contextlib
import os
import pwd
import re
import signal
import stat
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Iterable, Iterator, List, Mapping, Tuple

from ..._errors import InputError
from ..._files import write_atomically
from ..._runner import Result, Runner
from ..conf.lines import read_lines, written
from .files import read_text
from .installation import CONTROLLER_PLUGINS
from .services import complaints

_USER = "nobody"
# What would reach a database, another controller or a secret, or needs one of them to start.
_LEFT_OUT = re.compile(
    r"accounting\w*|jobcomp\w*|slurmctld(host|addr|port|syslogdebug)|control(machine|addr)|backup(controller|addr)|authalt\w*"
    r"|priorityweighttres|slurmschedlog\w*|tls\w*|certmgr\w*|jobcredential\w*|" + "|".join(CONTROLLER_PLUGINS)
)
_LEFT_OUT_OF_PARTITIONS = ("qos", "allowqos", "denyqos", "allowaccounts", "denyaccounts", "tresbillingweights")
_HOOK = re.compile(r"\w*prog|\w*program|(pro|epi)logslurmctld|resv(pro|epi)log")
_PORT = 6817

_Pairs = List[Tuple[str, str]]


@contextlib.contextmanager
def scratch_conf(folder: str, text: str) -> Iterator[str]:
    """The path of a slurm.conf with this text and what it includes, for clients' SLURM_CONF."""
    lines = read_lines(os.path.join(folder, "slurm.conf"), text).lines
    with tempfile.TemporaryDirectory(prefix="hpcops-conf-") as scratch:
        write_atomically(os.path.join(scratch, "slurm.conf"), _text(line.pairs for line in lines))
        yield os.path.join(scratch, "slurm.conf")


def check_with_slurm(runner: Runner, folder: str, files: Mapping[str, str]) -> str:
    """Raises Slurm's own message if it refuses the files. Returns a sentence on what checked them."""
    with scratch_conf(folder, files["slurm.conf"]) as path:
        # This reads every key, also those that the trial leaves out, and contacts nothing.
        parsed = runner.attempt(["scontrol", "show", "aliases", "none"], env={"SLURM_CONF": path})
    if re.search(r"fatal:|Pars(e|ing) error", parsed.stderr):
        raise _refusal(parsed.stderr, os.path.dirname(path))
    isolated = _isolation()
    if not runner.find("unshare") or runner.attempt([*isolated, "true"]).rc:
        return "Slurm parsed the files, but a trial slurmctld could not be isolated here, so none ran."
    with tempfile.TemporaryDirectory(prefix="hpcops-trial-") as scratch:
        _furnish(scratch, folder, files)
        argv = [*isolated, runner.find("slurmctld") or "slurmctld", "-D", "-i", "-f", f"{scratch}/slurm.conf"]
        with ThreadPoolExecutor(1) as pool:
            trial = pool.submit(runner.attempt, argv, "", {"SLURM_CONF": f"{scratch}/slurm.conf", "NOTIFY_SOCKET": ""})
            started = _stop_once_started(trial, scratch)
        result = trial.result()
    if not started or "fatal:" in result.stderr:
        raise _refusal(result.stderr + result.stdout, scratch)
    return "A trial slurmctld started on the files."


def _isolation() -> List[str]:
    """No network; and, for root, a user who can neither signal the live daemon nor write its state."""
    if os.geteuid():
        return ["unshare", "--user", "--net"]
    user = pwd.getpwnam(_USER)
    return ["unshare", "--net", "setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]


def _furnish(scratch: str, folder: str, files: Mapping[str, str]) -> None:
    own = {
        "slurmctldhost": "localhost(127.0.0.1)",
        "slurmctldport": str(_PORT),
        "slurmuser": _USER,
        "statesavelocation": f"{scratch}/state",
        "slurmctldpidfile": f"{scratch}/pid",
        "slurmctldlogfile": f"{scratch}/log",
        "slurmctlddebug": "info",
        "mailprog": "/bin/true",
    }
    lines = [[pair] for pair in own.items()]
    for line in read_lines(os.path.join(folder, "slurm.conf"), files["slurm.conf"]).lines:
        if line.key == "partitionname":
            lines.append([pair for pair in line.pairs if pair[0].lower() not in _LEFT_OUT_OF_PARTITIONS])
        elif line.key in ("authtype", "credtype") and line.value.endswith("slurm"):
            # auth/slurm needs the cluster's key, and opens a socket beside the live daemon's.
            lines.append([(line.key, line.value[: -len("slurm")] + "munge")])
        elif line.key not in own and not _LEFT_OUT.fullmatch(line.key):
            lines.append([(line.key, "/bin/true")] if _HOOK.fullmatch(line.key) else line.pairs)
    for name, text in {**files, "slurm.conf": _text(lines)}.items():
        write_atomically(os.path.join(scratch, name), text)
    # topology.conf and the like are checked along with ours.
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        path = os.path.join(os.path.abspath(folder), name)
        if (
            name not in files
            and name.endswith((".conf", ".yaml"))
            and os.path.isfile(path)
            and os.stat(path).st_mode & stat.S_IROTH
        ):
            os.symlink(path, os.path.join(scratch, name))
    if not os.geteuid():
        os.chown(scratch, pwd.getpwnam(_USER).pw_uid, -1)


def _stop_once_started(trial: "Future[Result]", scratch: str) -> bool:
    """slurmctld finishes loading its plugins before it obeys the signal, so a late failure still shows."""
    while not trial.done():
        pid = (read_text(f"{scratch}/pid") or "").strip()
        with contextlib.suppress(InputError, ProcessLookupError):
            primary = "Running as primary controller" in (read_text(f"{scratch}/log") or "")
            if pid and primary and f":{_PORT:04X} " in _sockets(pid):
                os.kill(int(pid), signal.SIGTERM)
                return True
        time.sleep(0.05)
    return False


def _sockets(pid: str) -> str:
    return "".join(read_text(f"/proc/{pid}/net/{table}") or "" for table in ("tcp", "tcp6"))


def _text(lines: Iterable[_Pairs]) -> str:
    return "".join(" ".join(f"{key}={written(value)}" for key, value in pairs) + "\n" for pairs in lines)


def _refusal(output: str, scratch: str) -> InputError:
    cause = complaints(output.replace(f"{scratch}/", ""))
    return InputError(f"Slurm refuses the new configuration, so nothing was changed. It says: {cause}")
