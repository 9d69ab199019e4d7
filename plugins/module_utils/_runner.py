"""The one place that starts commands: argument lists, no shell, a fixed locale and a time limit."""

import contextlib
import copy
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from typing import IO, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Sequence, cast

from ._errors import CommandError, CommandMissingError, CommandTimeoutError, OptionNames

# These let a user's shell profile change what Slurm's commands select, print or submit.
_CALLER_DEFAULTS = ("SQUEUE_", "SINFO_", "SACCT_", "SACCTMGR_", "SCONTROL_", "SCANCEL_", "SBATCH_", "SREPORT_")
_CALLER_SETTINGS = ("SLURM_CLUSTERS", "SLURM_BITSTR_LEN", "SLURM_JSON", "SLURM_YAML")
# Daemons live here, and an ordinary user's PATH leaves them out.
_SYSTEM_DIRS = ("/usr/local/sbin", "/usr/sbin", "/sbin")
SLURM_PROGRAMS = (
    *("scontrol", "sacct", "sacctmgr", "salloc", "sbatch", "scancel", "scrun", "sdiag", "sinfo", "sprio", "squeue"),
    *("sreport", "srun", "sshare", "sackd", "slurmctld", "slurmd", "slurmdbd", "slurmrestd", "slurmstepd"),
)
# Less than a pipe holds, so that a command goes on printing while its last piece is worked on.
_CHUNK_BYTES = 1 << 15
_MESSAGE_CHARACTERS = 2000


def in_batches(arguments: Sequence[str], size: int) -> List[Sequence[str]]:
    """Split arguments that may be too many for one command."""
    return [arguments[start : start + size] for start in range(0, len(arguments), size)]


class Result(NamedTuple):
    argv: Sequence[str]
    rc: int
    stdout: str
    stderr: str

    def error(self) -> CommandError:
        cause = (self.stderr.strip() or self.stdout.strip() or "it printed nothing")[-_MESSAGE_CHARACTERS:]
        return CommandError(f"`{_shown(self.argv)}` failed with exit status {self.rc}: {cause}")


class Runner:
    """Finds commands in `bin_dir` (and the sbin beside it), then on PATH, then in `usual_dirs`.

    If `bin_dir` holds a Slurm, no Slurm program is taken from elsewhere, since it may belong to another installation.
    Slurm's commands print times as seconds since the epoch, unless `env` says otherwise.
    """

    def __init__(
        self,
        bin_dir: Optional[str] = None,
        timeout: float = 60,
        usual_dirs: Sequence[str] = (),
        called: Optional[OptionNames] = None,
    ) -> None:
        self.timeout = timeout
        self.called = called or OptionNames()
        own = [bin_dir, os.path.join(os.path.dirname(os.path.abspath(bin_dir)), "sbin")] if bin_dir else []
        self._own_path = os.pathsep.join(own)
        # This is decided once, so that no other Slurm is used if the folder vanishes, as a network mount may.
        self.has_own_slurm = any(shutil.which(program, path=self._own_path) for program in SLURM_PROGRAMS)
        self._path = os.pathsep.join([*own, *os.get_exec_path(), *usual_dirs, *_SYSTEM_DIRS])
        self._env: Dict[str, str] = {}
        self._prefix: Sequence[str] = ()

    def with_env(self, **env: str) -> "Runner":
        """A runner that gives these variables to every command."""
        other = copy.copy(self)
        other._env = {**self._env, **env}
        return other

    def with_prefix(self, prefix: Sequence[str]) -> "Runner":
        """A runner that starts every command through these words, of which the first is a whole path."""
        other = copy.copy(self)
        other._prefix = prefix
        return other

    def find(self, command: str) -> Optional[str]:
        return shutil.which(command, path=self._path_of(command))

    def run(self, argv: Sequence[str], stdin: str = "", env: Optional[Mapping[str, str]] = None) -> str:
        """The output of a command that must succeed."""
        result = self.attempt(argv, stdin, env)
        if result.rc:
            raise result.error()
        return result.stdout

    def attempt(self, argv: Sequence[str], stdin: str = "", env: Optional[Mapping[str, str]] = None) -> Result:
        """Run a command whose exit status the caller judges. It must still exist and end in time."""
        with self._started(argv, env, subprocess.PIPE, subprocess.PIPE) as process:
            stdout, stderr = process.communicate(stdin.encode())
        return Result(argv, process.returncode, _text(stdout), _text(stderr))

    def stream(self, argv: Sequence[str], env: Optional[Mapping[str, str]] = None) -> Iterator[bytes]:
        """A command's output in pieces. A failure is raised after the last piece, so read to the end."""
        with tempfile.TemporaryFile() as stderr:
            with self._started(argv, env, subprocess.DEVNULL, stderr) as process:
                output = process.stdout
                if output is not None:
                    yield from iter(lambda: output.read(_CHUNK_BYTES), b"")
                process.wait()
            if process.returncode:
                stderr.seek(0)
                raise Result(argv, process.returncode, "", _text(stderr.read())).error()

    def feed(self, argv: Sequence[str], chunks: Iterable[bytes]) -> None:
        """Give a command that must succeed, and that prints little, its input in pieces."""
        with tempfile.TemporaryFile() as stderr:
            # A command that ends early says why itself.
            with self._started(argv, None, subprocess.PIPE, stderr) as process:
                with contextlib.suppress(BrokenPipeError):
                    for chunk in chunks:
                        cast(IO[bytes], process.stdin).write(chunk)
                process.communicate()
            if process.returncode:
                stderr.seek(0)
                raise Result(argv, process.returncode, "", _text(stderr.read())).error()

    @contextlib.contextmanager
    def watch(self, argv: Sequence[str], env: Optional[Mapping[str, str]] = None) -> Iterator[Iterator[str]]:
        """The lines of a command's output and errors as they come. Leaving the block ends the command."""
        with self._started(argv, env, subprocess.DEVNULL, subprocess.STDOUT) as process:
            yield map(_text, process.stdout or ())

    def _path_of(self, command: str) -> str:
        return self._own_path if command in SLURM_PROGRAMS and self.has_own_slurm else self._path

    @contextlib.contextmanager
    def _started(
        self, argv: Sequence[str], env: Optional[Mapping[str, str]], stdin: int, stderr: "int | IO[bytes]"
    ) -> Iterator["subprocess.Popen[bytes]"]:
        program = self.find(argv[0])
        if program is None:
            raise CommandMissingError(
                f"The command {argv[0]} is not in {self._path_of(argv[0])}. "
                f"Install it, or set {self.called['bin_dir']} to its folder."
            )
        try:
            process = subprocess.Popen(
                [*self._prefix, program, *argv[1:]],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=_environment({**self._env, **(env or {})}),
                start_new_session=True,
            )
        except OSError as error:
            raise CommandError(f"`{_shown([program, *argv[1:]])}` cannot be started: {error.strerror}.") from error

        expired = threading.Event()

        def end() -> None:
            # The whole group, since a wrapper script's children would keep the pipes open.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        def expire() -> None:
            expired.set()
            end()

        timer = threading.Timer(self.timeout, expire)
        timer.daemon = True
        with process:
            timer.start()
            try:
                yield process
            finally:
                timer.cancel()
                if process.poll() is None:
                    end()
        if expired.is_set():
            raise CommandTimeoutError(
                f"`{_shown(argv)}` gave no answer in {self.timeout:g} seconds. "
                f"Check the service that it talks to, or raise {self.called['timeout']}."
            )


def _environment(extra: Mapping[str, str]) -> Dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_CALLER_DEFAULTS) and name not in _CALLER_SETTINGS
    }
    return {**kept, "LC_ALL": "C", "SLURM_TIME_FORMAT": "%s", **extra}


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _shown(argv: Sequence[str]) -> str:
    line = " ".join(shlex.quote(word) for word in argv)
    return line if len(line) <= 300 else line[:300] + " ..."
