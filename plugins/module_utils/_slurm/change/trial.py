"""The installed Slurm's own verdict on new files, from a slurmctld that can reach nothing."""

import contextlib
import os
import re
import signal
import stat
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Iterable, Iterator, List, Mapping, Tuple

from ..._errors import InputError
from ..._files import write_atomically
from ..._hostlist import expand
from ..._runner import Result, Runner
from ..conf.lines import read_lines, written
from .files import read_text
from .installation import CONTROLLER_PLUGINS
from .isolation import NOBODY, Isolation, find_isolation
from .services import complaints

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
    isolation = find_isolation(runner)
    if not isolation or not runner.find("munged"):
        return "Slurm parsed the files. No trial slurmctld ran, as that needs munged and a network namespace."
    with tempfile.TemporaryDirectory(prefix="hpcops-trial-") as scratch:
        _furnish(scratch, folder, files, isolation)
        argv = [*isolation.prefix, runner.find("slurmctld") or "", "-D", "-i", "-f", f"{scratch}/slurm.conf"]
        with _own_munge(runner, scratch, isolation), ThreadPoolExecutor(1) as pool:
            trial = pool.submit(runner.attempt, argv, "", {"SLURM_CONF": f"{scratch}/slurm.conf"})
            started = _stop_once_started(trial, scratch)
        result = trial.result()
    if not started or "fatal:" in result.stderr:
        raise _refusal(result.stderr + result.stdout, scratch)
    return "A trial slurmctld started on the files."


@contextlib.contextmanager
def _own_munge(runner: Runner, scratch: str, isolation: Isolation) -> Iterator[None]:
    """With a key of its own, the trial has no credential that the cluster would accept."""
    write_atomically(f"{scratch}/munge.key", os.urandom(64).hex(), 0o400, (isolation.uid, -1))
    paths = [f"--{name}-file={scratch}/munge.{name}" for name in ("key", "pid", "seed", "log")]
    # The same prefix gives another namespace, which does not matter: they meet at a socket file.
    runner.run([*isolation.prefix, runner.find("munged") or "", "--force", f"--socket={scratch}/munge", *paths])
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError, ValueError):
            os.kill(int(read_text(f"{scratch}/munge.pid") or ""), signal.SIGKILL)


def _furnish(scratch: str, folder: str, files: Mapping[str, str], isolation: Isolation) -> None:
    own = {
        "slurmctldhost": "localhost(127.0.0.1)",
        "slurmctldport": str(_PORT),
        "slurmuser": NOBODY,
        "statesavelocation": f"{scratch}/state",
        "slurmctldpidfile": f"{scratch}/pid",
        "slurmctldlogfile": f"{scratch}/log",
        "slurmctlddebug": "info",
        "mailprog": "/bin/true",
        "authtype": "auth/munge",
        "authinfo": f"socket={scratch}/munge",
    }
    lines = [[pair] for pair in own.items()]
    for line in read_lines(os.path.join(folder, "slurm.conf"), files["slurm.conf"]).lines:
        if line.key == "partitionname":
            lines.append([pair for pair in line.pairs if pair[0].lower() not in _LEFT_OUT_OF_PARTITIONS])
        elif line.key == "nodename" and line.value.upper() != "DEFAULT":
            # Without a network, each name would take seconds not to resolve.
            addresses = ("nodeaddr", ",".join(["127.0.0.1"] * len(expand(line.value))))
            lines.append(
                [*(pair for pair in line.pairs if pair[0].lower() not in ("nodeaddr", "bcastaddr")), addresses]
            )
        elif line.key == "communicationparameters":
            # These bind to the host's own address, which the trial does not have.
            words = [word for word in line.value.split(",") if not word.lower().endswith("inaddrany")]
            lines += [[(line.key, ",".join(words))]] if words else []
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
    os.chown(scratch, isolation.uid, -1)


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
