"""The sandbox for isolated Slurm programs: a temporary folder, a private munged, and settings that point there."""

import contextlib
import os
import signal
import stat
import tempfile
from pathlib import Path
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional

from ..._errors import ClusterError
from ..._files import write_atomically
from ..._runner import Runner
from ..host.files import read_text
from .isolation import NOBODY_ID, Isolation, find_isolation

CONTROLLER_PORT = 6817


class NoRehearsalError(ClusterError):
    """This host or user cannot rehearse. The message completes "No rehearsal ran, since"."""


class TrialArea(NamedTuple):
    runner: Runner
    isolation: Isolation
    path: str

    @property
    def munge_socket(self) -> str:
        return f"{self.path}/munge"

    def new_folder(self) -> str:
        """Create a folder for one program."""
        folder = tempfile.mkdtemp(dir=self.path)
        os.chown(folder, self.isolation.uid, -1)
        return folder

    def own_settings(self, folder: str) -> Dict[str, str]:
        """Return the settings that replace the site's, by lower-case key."""
        return {
            "slurmctldhost": "localhost(127.0.0.1)",
            "slurmctldport": str(CONTROLLER_PORT),
            # From 25.11, Slurm refuses this user by name.
            "slurmuser": str(NOBODY_ID),
            "statesavelocation": f"{folder}/state",
            "slurmctldpidfile": f"{folder}/pid",
            "slurmctldlogfile": f"{folder}/log",
            "slurmctlddebug": "info",
            "mailprog": "/bin/true",
            "authtype": "auth/munge",
            "authinfo": f"socket={self.munge_socket}",
        }

    def write(self, folder: str, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            write_atomically(os.path.join(folder, name), text, 0o600, (self.isolation.uid, -1))

    def command(self, program: str, *arguments: str) -> List[str]:
        return [*self.isolation.prefix, self.runner.find(program) or program, *arguments]


def trial_folder() -> str:
    """The isolated programs run as nobody, who cannot enter a private TMPDIR such as that of pam_tmpdir."""
    folder = Path(tempfile.gettempdir()).resolve()
    return str(folder) if all(path.stat().st_mode & stat.S_IXOTH for path in (folder, *folder.parents)) else "/tmp"


@contextlib.contextmanager
def trial_area(runner: Runner) -> Iterator[Optional[TrialArea]]:
    """Yield None without munged or a network namespace. The private munge key is useless on the real cluster."""
    isolation = find_isolation(runner) if runner.find("munged") else None
    if not isolation:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="hpcops-trial-", dir=trial_folder()) as path:
        area = TrialArea(runner, isolation, path)
        area.write(path, {"munge.key": os.urandom(64).hex()})
        os.chown(path, isolation.uid, -1)
        files = [f"--{name}-file={path}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        # Each command gets its own network namespace. They all reach munged through a socket file.
        runner.run(area.command("munged", "--force", f"--socket={area.munge_socket}", *files))
        try:
            yield area
        finally:
            with contextlib.suppress(ProcessLookupError, ValueError):
                os.kill(int(read_text(f"{path}/munge.pid") or ""), signal.SIGKILL)


@contextlib.contextmanager
def rehearsal_area(runner: Runner) -> Iterator[TrialArea]:
    with trial_area(runner) as area:
        if not area:
            raise NoRehearsalError("that needs munged and a network namespace")
        try:
            yield area
        except PermissionError as error:
            raise NoRehearsalError(
                f"this user cannot read {error.filename}. Set ansible_become for this host"
            ) from error
