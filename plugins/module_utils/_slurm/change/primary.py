"""Everything that a change reads or controls on the primary controller. Tests replace it with a fake Slurm."""

import contextlib
import functools
from typing import Any, Callable, Collection, Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence

from ..client import DatabaseUpdate, SlurmClient
from ..host.config_folder import ConfigFolder
from ..host.installation import installed_release
from ..host.managed_file import Texts
from ..host.network import Network, addresses_of, listening_among
from ..host.options import HostOptions
from ..host.services import Service
from ..job_requests import JobRequest
from ..settings import Release
from ..trial.area import NoRehearsalError
from ..trial.database_copy import Caches, copy_accounts
from ..trial.queue import priorities_on, saved_job_requests
from ..trial.rehearsal import Rehearsal, Side, rehearse
from ..trial.scheduling import Features, never_starting
from ..trial.slurmctld import scratch_conf, try_files
from ..trial.submit_filter import try_submit_filter


def _not_available(*_: object) -> Any:
    raise NoRehearsalError("this controller cannot rehearse")


class Primary(NamedTuple):
    options: HostOptions
    folder: ConfigFolder
    slurm: SlurmClient
    release: Optional[Release]  # None if slurmctld is not installed
    # Takes the path of slurmctld's log.
    slurmctld: Callable[[Optional[str]], Service]
    # Takes the files, their settings and check mode. Returns what checked them, or raises if Slurm rejects them.
    try_files: Callable[[Texts, Mapping[str, str], bool], str]
    # Takes the old sides, the new side, and whether a running slurmctld will reconfigure.
    rehearse: Callable[[Sequence[Side], Side, bool], Rehearsal]
    # Takes the files. Returns what the submit filter did with a job, or raises if the filter is broken.
    try_submit_filter: Callable[[Texts], str] = lambda _: ""
    network: Network = Network()
    # These are the functions of the same names in `trial`, without their runner and folder.
    copy_accounts: Callable[[Mapping[str, str], DatabaseUpdate], Caches] = _not_available
    never_starting: Callable[[Side, Collection[str], Features], Optional[Dict[str, str]]] = _not_available
    priorities_on: Callable[[Side], Optional[Dict[str, int]]] = _not_available
    saved_job_requests: Callable[[Side], List[JobRequest]] = lambda _: []

    def live_slurm(self) -> SlurmClient:
        """Return a client that uses the installed slurm.conf."""
        return self.slurm.using(self.folder.path_of("slurm.conf"))

    @contextlib.contextmanager
    def slurm_on(self, slurm_conf: str) -> Iterator[SlurmClient]:
        """Yield a client that uses the given text as slurm.conf."""
        with scratch_conf(self.folder.path, slurm_conf) as path:
            yield self.slurm.using(path)


def this_primary(options: HostOptions) -> Primary:
    runner = options.runner()
    return Primary(
        options,
        ConfigFolder(options.config_dir, options.name),
        SlurmClient(runner),
        installed_release(runner, "slurmctld"),
        functools.partial(Service, runner, "slurmctld"),
        functools.partial(try_files, runner, options.config_dir),
        functools.partial(rehearse, runner, options.config_dir),
        functools.partial(try_submit_filter, runner, options.config_dir),
        Network(addresses_of, listening_among),
        functools.partial(copy_accounts, runner, options.config_dir),
        functools.partial(never_starting, runner, options.config_dir),
        functools.partial(priorities_on, runner, options.config_dir),
        functools.partial(saved_job_requests, runner, options.config_dir),
    )
