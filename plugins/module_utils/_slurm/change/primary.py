"""All that a change reads and acts on at the primary controller. Tests put a fake Slurm in its place."""

import contextlib
import functools
from typing import Callable, Iterator, Mapping, NamedTuple, Optional, Sequence

from ..client import SlurmClient
from ..host.config_folder import ConfigFolder
from ..host.installation import installed_release
from ..host.managed_file import Texts
from ..host.options import HostOptions
from ..host.services import Service
from ..settings import Release
from ..trial.rehearsal import Rehearsal, Side, rehearse
from ..trial.slurmctld import scratch_conf, try_files
from ..trial.submit_filter import try_submit_filter


class Primary(NamedTuple):
    options: HostOptions
    folder: ConfigFolder
    slurm: SlurmClient
    release: Optional[Release]  # of its slurmctld, if it has one
    # From the path of its log.
    slurmctld: Callable[[Optional[str]], Service]
    # From the files, their settings and check mode, to a sentence on what checked them. Raises if Slurm refuses them.
    try_files: Callable[[Texts, Mapping[str, str], bool], str]
    # From the old sides, the new one, and whether a running slurmctld is to reconfigure.
    rehearse: Callable[[Sequence[Side], Side, bool], Rehearsal]
    # From the files to a sentence on what their submit filter did with a job. Raises if it is broken.
    try_submit_filter: Callable[[Texts], str] = lambda _: ""

    def live_slurm(self) -> SlurmClient:
        """A client on the slurm.conf that is in place."""
        return self.slurm.using(self.folder.path_of("slurm.conf"))

    @contextlib.contextmanager
    def slurm_on(self, slurm_conf: str) -> Iterator[SlurmClient]:
        """A client on this text of slurm.conf."""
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
    )
