"""Runs an isolated slurmctld, and queries it."""

import contextlib
import os
import re
import threading
import time
from typing import Callable, Iterator, List, Optional, TypeVar, cast

from ..._errors import CommandTimeoutError
from ..._runner import Runner
from ..._waiting import wait_until
from ..client import SlurmClient
from ..host.files import read_text
from ..host.managed_file import Texts
from ..host.services import WAITS_FOR_A_FILE
from .area import CONTROLLER_PORT, TrialArea
from .files import Edits, settings_text, trial_files
from .isolation import limited, private_network
from .output import no_answer

_Value = TypeVar("_Value")
_WAITS_FOR_SLURMDBD = "Unable to get any information from the state file"


class TrialController:
    def __init__(self, area: TrialArea, folder: str, network: Runner) -> None:
        self._area, self._site_folder, self._network = area, folder, network
        self.scratch = area.new_folder()
        self.state_dir = f"{self.scratch}/state"
        self._own = area.own_settings(self.scratch)
        # Client commands get a minimal slurm.conf, because parsing thousands of nodes takes longer than the query.
        self._client_conf = settings_text({"clustername": "trial", **self._own})
        self.slurm = SlurmClient(network).using(f"{self.scratch}/client.conf")
        self._lines: List[str] = []
        self._deadline = 0.0
        self._is_primary, self._has_failed = threading.Event(), threading.Event()

    @property
    def log(self) -> List[str]:
        return [line.rstrip().replace(f"{self.scratch}/", "") for line in self._lines]

    def complete_log(self) -> List[str]:
        """Read the log file, which unlike `log` is complete by the time a command has its answer."""
        return (read_text(f"{self.scratch}/log") or "").replace(f"{self.scratch}/", "").splitlines()

    def write(self, files: Texts, edits: Edits) -> None:
        for name in set(os.listdir(self.scratch)).intersection(name for name, text in files.items() if text is None):
            os.unlink(os.path.join(self.scratch, name))
        texts = trial_files(self._site_folder, files, edits._replace(settings={**self._own, **edits.settings}))
        plugin_dirs = re.findall(r"^plugindir=.*\n", texts["slurm.conf"], re.IGNORECASE | re.MULTILINE)
        self._area.write(self.scratch, {**texts, "client.conf": "".join([self._client_conf, *plugin_dirs[-1:]])})

    @contextlib.contextmanager
    def running(self, *options: str) -> Iterator[None]:
        runner, conf = self._network, f"{self.scratch}/slurm.conf"
        argv = limited(runner, ["slurmctld", "-D", *options, "-f", conf])
        self._deadline = time.monotonic() + runner.timeout
        with runner.watch(argv, {"SLURM_CONF": conf}) as lines:
            reader = threading.Thread(target=self._read, args=(lines,), daemon=True)
            reader.start()
            yield

    def answers(self) -> bool:
        """Wait until slurmctld answers or has failed. Raises if it does neither within the runner's time limit."""

        def is_settled() -> bool:
            return self._has_failed.is_set() or (
                self._is_primary.is_set() and self._listens() and self.slurm.controllers_up() == [True]
            )

        with contextlib.suppress(CommandTimeoutError):
            wait_until(is_settled, self._deadline - time.monotonic(), longest_pause=0.05)
        self.check_time_limit()
        return not self._has_failed.is_set()

    def wait_for(self, look: Callable[[], Optional[_Value]]) -> _Value:
        """Return the first true value. Raises if there is none within the runner's time limit."""
        found: List[Optional[_Value]] = [None]

        def is_found() -> bool:
            found[0] = look()
            return bool(found[0])

        if not wait_until(is_found, self._deadline - time.monotonic(), longest_pause=0.05):
            raise no_answer("slurmctld", self._network, self.log)
        return cast(_Value, found[0])

    def check_time_limit(self) -> None:
        """The runner kills slurmctld at the time limit, and that must not be reported as a failure of slurmctld."""
        if time.monotonic() >= self._deadline:
            raise no_answer("slurmctld", self._network, self.log)

    def _read(self, lines: Iterator[str]) -> None:
        # The pipe is closed during the read when the controller is no longer needed.
        with contextlib.suppress(ValueError):
            for line in lines:
                self._lines.append(line)
                if "Running as primary controller" in line:
                    self._is_primary.set()
                elif "fatal:" in line or WAITS_FOR_A_FILE in line or _WAITS_FOR_SLURMDBD in line:
                    break
        self._has_failed.set()

    def _listens(self) -> bool:
        """Check the port first, because a command that connects too early waits a second or more to retry."""
        pid = (read_text(f"{self.scratch}/pid") or "").strip()
        tables = (read_text(f"/proc/{pid}/net/{table}") or "" for table in ("tcp", "tcp6"))
        return bool(pid) and any(f":{CONTROLLER_PORT:04X} " in table for table in tables)


@contextlib.contextmanager
def trial_controller(
    area: TrialArea, folder: str, files: Texts, edits: Edits, *silent_ports: int
) -> Iterator[TrialController]:
    """Yield a controller that has the site's `files` for `folder` and its own network. It is not started yet."""
    with private_network(area.runner, area.isolation, *silent_ports) as network:
        controller = TrialController(area, folder, network)
        controller.write(files, edits)
        yield controller
