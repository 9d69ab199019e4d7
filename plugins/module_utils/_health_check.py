"""The HealthCheckProgram of slurm_health_check: it drains this node while a check fails, and resumes it afterwards.

This file is installed on the nodes by itself, so it imports only the standard library, and runs on Python 3.6.
"""

import argparse
import contextlib
import fcntl
import glob
import hashlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import time
from typing import Dict, FrozenSet, Iterator, List, NamedTuple, Optional, Sequence, Tuple

NAME = "hpcops-health-check"
# A reason ends in its owner's signature, and a node that is drained for several has them all, joined by "; ".
OWNER = "health check"
# slurmd kills the program after 60 seconds. That must cover the checks and three requests to the controller.
MAX_CHECK_SECONDS = 25
_SCONTROL_SECONDS = 10
_REGISTRATION_SECONDS = 60
_MAX_REASON = 300
_MAX_OUTPUT = 1 << 16
_LOCKS = f"/run/{NAME}"
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# statfs must reach the file server, whereas stat may be answered from a cache. It also triggers an automount.
_STATFS_SCRIPT = 'stat -f -c "%a %S" -- "$1" && readlink -f -- "$1"'
_SIGNED = re.compile(rf"(.*?) \[({OWNER}|slurm_node|maintenance [\w.+-]+)\](?:; |\Z)")
_SLURM_SUFFIXES = re.compile(r"(?: : (?:Not responding|Node unexpectedly rebooted|reboot issued))+\Z")
# With one of these flags, Slurm or an administrator also needs the node to stay drained.
_NEEDING_THE_DRAIN = ("REBOOT_REQUESTED", "POWER_DOWN", "POWER_DRAIN", "POWERING_DOWN")
_NOT_OURS_TO_CHANGE = ("DOWN", "ERROR", "FUTURE", "FAIL", "INVALID_REG", "REBOOT_ISSUED")


class Checks(NamedTuple):
    """The checks that apply to one node."""

    timeout: int
    memory_percent: float  # the node must have this percentage of RealMemory
    mounts: List[str]
    min_free_mb: Dict[str, int]
    commands: List[str]
    gpu_files: List[str]
    gpu_pattern: str  # a glob for the device files, if slurmd autodetects the GPUs


class Node(NamedTuple):
    states: FrozenSet[str]  # the base state and the flags
    reason: str
    memory_mb: int
    gpus: int


class CommandResult(NamedTuple):
    status: Optional[int]  # None if the command timed out, or still hangs from an earlier run
    output: str

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2].strip()


class CannotCheckError(Exception):
    pass


def read_checks(text: str, node: str) -> Checks:
    """Merge the parts of the settings that apply to the node. A part with `nodes` applies only to those nodes."""
    settings = json.loads(text)
    parts = [part for part in settings["checks"] if "nodes" not in part or is_among(node, part["nodes"])]

    def joined(key: str) -> List[str]:
        return list(dict.fromkeys(item for part in parts for item in part.get(key, ())))

    return Checks(
        settings["timeout"],
        settings["memory_percent"],
        joined("mounts"),
        {path: mb for part in parts for path, mb in part.get("min_free_mb", {}).items()},
        joined("commands"),
        joined("gpu_files"),
        "".join(part.get("gpu_pattern", "") for part in parts),
    )


def is_among(node: str, hostlist: str) -> bool:
    """Whether the hostlist has the node. The collection folded the hostlist, so brackets come only at a name's end."""
    for prefix, ranges in re.findall(r"([^,\[]+)(?:\[([^\]]*)\])?", hostlist):
        digits = node[len(prefix) :] if node.startswith(prefix) else ""
        if not ranges and node == prefix:
            return True
        for first, last in re.findall(r"(\d+)-?(\d*)", ranges) if digits.isdecimal() else ():
            if int(first) <= int(digits) <= int(last or first) and digits == str(int(digits)).zfill(len(first)):
                return True
    return False


def parse_node(text: str) -> Node:
    """Parse the output of `scontrol show node`."""
    state, memory = re.search(r"^ +State=(\S+)", text, re.M), re.search(r"^ +RealMemory=(\d+)", text, re.M)
    if not state or not memory:
        raise CannotCheckError(f"scontrol printed something other than a node: {text[:200]!r}")
    # Slurm puts a [user@time] stamp after a reason's first line, and indents the other lines.
    reason = re.search(r"^   Reason=(.*?)(?: \[[^\[\]]*@[\d:T-]+\])?((?:\n {10}.*)*)$", text, re.M)
    gres = re.sub(r"\([^)]*\)", "", "".join(re.findall(r"^ +Gres=(\S*)", text, re.M)[:1]))
    return Node(
        frozenset(word.strip("*~#!%$@^-") for word in state.group(1).split("+")),
        "".join(reason.groups()).strip() if reason else "",
        int(memory.group(1)),
        sum(int(count or 1) for count in re.findall(r"(?:^|,)gpu(?::[^,]*?)??(?::(\d+))?(?=,|$)", gres)),
    )


def update_for(node: Node, faults: Sequence[str]) -> List[str]:
    """Return the settings for `scontrol update`, or [] if the node needs no change or is not ours to change."""
    text = _SLURM_SUFFIXES.sub("", node.reason)
    reasons = _SIGNED.findall(text) if "DRAIN" in node.states else []
    is_ours = OWNER in (owner for _, owner in reasons) and not _SIGNED.sub("", text)
    if not node.states.isdisjoint(_NOT_OURS_TO_CHANGE) or ("DRAIN" in node.states and not is_ours):
        return []
    wanted = [(_as_reason(faults), OWNER)] if faults else []
    wanted += [(words, owner) for words, owner in reasons if owner != OWNER]
    if wanted == reasons or (not wanted and not node.states.isdisjoint(_NEEDING_THE_DRAIN)):
        return []
    # scontrol strips one pair of quotes. 24.11 keeps the reason of a resumed node, and ignores an empty reason.
    reason = "; ".join(f"{words} [{owner}]" for words, owner in wanted) or " "
    return ["State=DRAIN" if wanted else "State=UNDRAIN", f'Reason="{reason}"']


def _as_reason(faults: Sequence[str]) -> str:
    """Join the faults into one line without brackets, so that no output can imitate a signature or a stamp."""
    text = "".join(letter if letter.isprintable() else " " for letter in "; ".join(faults))
    return _shorten(text.replace("[", "(").replace("]", ")"), _MAX_REASON)


def _shorten(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 3] + "..."


def find_faults(checks: Checks, node: Node, commands: "CommandRunner") -> List[str]:
    paths = list(dict.fromkeys([*checks.mounts, *checks.min_free_mb]))
    probes = {f"path {path}": ["/bin/sh", "-c", _STATFS_SCRIPT, "sh", path] for path in paths}
    probes.update({f"command {command}": ["/bin/sh", "-c", command] for command in checks.commands})
    is_nvidia = any(path.startswith("/dev/nvidia") for path in [*checks.gpu_files, checks.gpu_pattern])
    if node.gpus and is_nvidia and shutil.which("nvidia-smi", path=_SYSTEM_PATH):
        probes["gpus"] = ["nvidia-smi", "-L"]
    answers = commands.run(probes, checks.timeout)
    mounted = mount_points(_read("/proc/self/mountinfo"))
    faults = [
        *(_path_fault(path, answers[f"path {path}"], checks, mounted) for path in paths),
        _memory_fault(node, checks.memory_percent),
        gpu_fault(checks, node.gpus, answers.get("gpus")),
        *(_command_fault(command, answers[f"command {command}"]) for command in checks.commands),
    ]
    return list(filter(None, faults))


def mount_points(mountinfo: str) -> List[str]:
    escaped = (line.split(" ")[4] for line in mountinfo.split("\n") if line)
    return [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code.group(1), 8)), path) for path in escaped]


def _path_fault(path: str, answer: CommandResult, checks: Checks, mounted: Sequence[str]) -> str:
    if answer.status is None:
        return f"{path} does not answer"
    found = re.search(r"^(\d+) (\d+)\n(.*)\n\Z", answer.output, re.M)
    if answer.status or not found:
        return f"{path} cannot be read: {answer.last_line.rpartition(': ')[2]}"
    if path in checks.mounts and found.group(3) not in mounted:
        return f"{path} is not mounted"
    # The fault omits the current free space, which would give the node a new reason on each run.
    minimum_mb, free_bytes = checks.min_free_mb.get(path, 0), int(found.group(1)) * int(found.group(2))
    return f"{path} has less than {minimum_mb} MB free" if free_bytes < minimum_mb << 20 else ""


def _memory_fault(node: Node, percent: float) -> str:
    total = int(_read("/proc/meminfo").partition("MemTotal:")[2].split()[0]) >> 10
    return f"memory is {total} MB, and RealMemory {node.memory_mb}" if total * 100 < node.memory_mb * percent else ""


def gpu_fault(checks: Checks, count: int, listing: Optional[CommandResult]) -> str:
    """`listing` is the result of `nvidia-smi -L`, needed because a GPU that falls off the bus keeps its device file."""
    missing = [path for path in checks.gpu_files if not os.path.exists(path)]
    if count and missing:
        return f"GPU device missing: {', '.join(missing)}"
    found = len(glob.glob(checks.gpu_pattern)) if checks.gpu_pattern else count
    if listing:
        if listing.status is None:
            return "nvidia-smi does not answer"
        # Slurm counts a GPU's MIG instances instead of the GPU.
        found = len(re.findall(r"^GPU \d+: .*$(?!\n +MIG )|^ +MIG ", listing.output, re.M))
        if listing.status and found < count:
            messages = [line for line in listing.output.splitlines() if line.strip() and "(UUID: " not in line]
            return f"nvidia-smi finds {found} of {count} GPUs: {_shorten(''.join(messages[:1]), 120)}"
    return f"{found} of {count} GPUs found" if found < count else ""


def _command_fault(command: str, answer: CommandResult) -> str:
    name = f"`{_shorten(command, 60)}`"
    if answer.status is None:
        return f"{name} does not end in time"
    how = f"status {answer.status}" if answer.status > 0 else f"signal {-answer.status}"
    return f"{name} failed: {_shorten(answer.last_line, 120) or how}" if answer.status else ""


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return _decode(file.read())


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "replace")


class CommandRunner:
    """Runs commands that may hang uninterruptibly, for example on a dead mount.

    Each command has a watcher process, which holds a lock until all of the command's processes have ended. The
    command is not started again while the lock is held. The caller never waits for a watcher beyond the time limit.
    """

    def __init__(self, folder: str, env: Dict[str, str]) -> None:
        self._folder, self._env = folder, env

    def run(self, commands: Dict[str, List[str]], seconds: float) -> Dict[str, CommandResult]:
        """Run the commands concurrently."""
        deadline = time.monotonic() + seconds
        pipes = {name: self._start(name, argv, deadline) for name, argv in commands.items()}
        return {name: self._answer(pipe, deadline + 0.5) for name, pipe in pipes.items()}

    def _start(self, name: str, argv: Sequence[str], deadline: float) -> int:
        reading, writing = os.pipe()
        if not os.fork():
            try:
                _detach()
                for fd in set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, writing}:
                    with contextlib.suppress(OSError):
                        os.close(fd)
                with _lock(os.path.join(self._folder, hashlib.sha256(name.encode()).hexdigest()[:16])) as is_free:
                    message = json.dumps(self._watch(argv, deadline) if is_free else CommandResult(None, ""))
            except OSError as error:
                message = json.dumps(CommandResult(126, str(error)))
            finally:
                with contextlib.suppress(Exception), open(writing, "w") as pipe:
                    pipe.write(message)
                os._exit(0)
        os.close(writing)
        return reading

    def _watch(self, argv: Sequence[str], deadline: float) -> CommandResult:
        reading, writing = os.pipe()
        words = [word.encode() for word in argv]
        process = subprocess.Popen(words, stdout=writing, stderr=writing, env=self._env, start_new_session=True)
        # `writing` stays open, so that the loop ends when the command exits, not when it closes its output.
        output, status = b"", None
        while time.monotonic() < deadline:
            status = process.poll()
            if select.select([reading], [], [], 0.02 if status is None else 0)[0]:
                output = (output + os.read(reading, _MAX_OUTPUT))[-_MAX_OUTPUT:]
            elif status is not None:
                break
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        # Wait for leftover processes only after a timeout. They must not delay the result of a finished command.
        while status is None and _has_processes(process.pid):
            time.sleep(0.5)
        return CommandResult(status, _decode(output))

    @staticmethod
    def _answer(pipe: int, deadline: float) -> CommandResult:
        data = b""
        with open(pipe, "rb", buffering=0):
            while select.select([pipe], [], [], max(0, deadline - time.monotonic()))[0]:
                piece = os.read(pipe, _MAX_OUTPUT)
                if not piece:
                    return CommandResult(*json.loads(_decode(data))) if data else CommandResult(None, "")
                data += piece
        return CommandResult(None, "")


def _has_processes(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    return True


def _detach() -> None:
    """Detach from slurmd, which waits until the program's output is closed and then kills its process group."""
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        os.dup2(null, fd)


@contextlib.contextmanager
def _lock(path: str) -> Iterator[bool]:
    """Try to take the lock, and yield whether it was free. A child that is forked meanwhile inherits the lock."""
    with open(path, "w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_free = True
        except BlockingIOError:
            is_free = False
        yield is_free


class Controller:
    def __init__(self, commands: CommandRunner, name: str) -> None:
        self._commands, self._name = commands, name

    def node(self) -> Node:
        return parse_node(self._scontrol("show", "node", self._name))

    def update_node(self, faults: Sequence[str]) -> Tuple[Node, List[str]]:
        """Return the previous node and the update. Slurm has no conditional update, so the node is reread first."""
        node = self.node()
        update = update_for(node, faults)
        if update:
            self._scontrol("update", f"NodeName={self._name}", *update)
        return node, update

    def _scontrol(self, *words: str) -> str:
        answer = self._commands.run({"scontrol": ["scontrol", *words]}, _SCONTROL_SECONDS)["scontrol"]
        if answer.status != 0:
            cause = "the controller does not answer" if answer.status is None else answer.last_line
            raise CannotCheckError(f"`scontrol {' '.join(words[:3])}` failed: {cause}")
        return answer.output


def _may_return_to_service(node: Node) -> bool:
    return "DOWN" in node.states and not node.states.isdisjoint(("NOT_RESPONDING", "REBOOT_ISSUED"))


def _drain_once_registered(controller: Controller, faults: Sequence[str]) -> None:
    """Drain in the background. A starting slurmd registers only after this program ends, and may get jobs at once."""
    sys.stdout.flush()
    if os.fork():
        return
    try:
        _detach()
        deadline, pause = time.monotonic() + _REGISTRATION_SECONDS, 0.25
        while time.monotonic() < deadline:
            time.sleep(pause)
            pause *= 1.5
            with contextlib.suppress(CannotCheckError):
                if not _may_return_to_service(controller.update_node(faults)[0]):
                    break
    finally:
        os._exit(0)


def _environment(folder: str, name: str) -> Dict[str, str]:
    """slurmd gives the program no PATH, so look for Slurm's commands beside the slurmd that started it."""
    path = [_SYSTEM_PATH, os.environ.get("PATH", "")]
    with contextlib.suppress(OSError):
        daemons, parent = os.path.split(os.readlink(f"/proc/{os.getppid()}/exe"))
        if parent.startswith("slurmd") and daemons not in _SYSTEM_PATH.split(":"):
            path[:0] = [os.path.join(os.path.dirname(daemons), "bin"), daemons]
    env = {"PATH": ":".join(filter(None, path)), "LC_ALL": "C", "SLURM_TIME_FORMAT": "%s", "SLURMD_NODENAME": name}
    # A configless node may have no slurm.conf here. The commands then find the copy that slurmd received.
    conf = os.path.join(folder, "slurm.conf")
    return {**env, "SLURM_CONF": conf} if os.path.exists(conf) else env


def check(folder: str, name: str, dry_run: bool) -> List[str]:
    """Run the checks and return the faults. A node that needs no change costs the controller one request."""
    try:
        checks = read_checks(_read(os.path.join(folder, f"{NAME}.json")), name)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CannotCheckError(f"{folder}/{NAME}.json is damaged ({error!r:.100}). Run site.yml again.") from error
    locks = os.path.join(_LOCKS, name)
    os.makedirs(locks, mode=0o700, exist_ok=True)
    commands = CommandRunner(locks, _environment(folder, name))
    controller = Controller(commands, name)
    with _lock(os.path.join(locks, "run")) as is_free:
        if not is_free:
            raise CannotCheckError("the previous run has not ended.")
        node = controller.node()
        faults = find_faults(checks, node, commands)
        _print("\n".join(faults) or f"{name} passes every check.")
        if not dry_run and update_for(node, faults):
            node, update = controller.update_node(faults)
            _print(" ".join(update))
        if not dry_run and faults and _may_return_to_service(node):
            _drain_once_registered(controller, faults)
    return faults


def _print(text: str) -> None:
    """Print as UTF-8. Python 3.6 would print only ASCII, because slurmd sets no locale."""
    sys.stdout.buffer.write(f"{text}\n".encode("utf-8", "replace") if text else b"")


def main() -> int:
    """slurmd logs the output if the exit status is not 0."""
    parser = argparse.ArgumentParser(prog=NAME, description="Drain this node while a check fails, and resume it after.")
    parser.add_argument("--dry-run", action="store_true", help="report the faults, but do not change the node")
    own_name = os.environ.get("SLURMD_NODENAME") or os.uname().nodename.partition(".")[0]
    parser.add_argument("node", nargs="?", default=own_name, help="the node's name in Slurm (default: the host name)")
    options = parser.parse_args()
    folder = os.path.dirname(os.path.abspath(__file__))
    os.chdir("/")
    try:
        return 1 if check(folder, options.node, options.dry_run) else 0
    except (CannotCheckError, OSError) as error:
        _print(f"{NAME} leaves {options.node} as it is: {error}")
        return 2


if __name__ == "__main__":
    sys.exit(main())
