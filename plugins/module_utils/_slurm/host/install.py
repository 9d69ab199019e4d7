"""Installs packages in a way that lets the next run finish an interrupted installation."""

import os
from typing import ContextManager, List, NamedTuple, Optional, Sequence

from ..._errors import CommandError
from ..._mutex import mutex
from ..._stored_format import StoredFormat
from .files import make_folder
from .package_manager import PackageManager

JOURNAL = "/var/lib/hpcops/install.json"
_EXAMPLES = ("slurm.conf", "cgroup.conf", "slurmdbd.conf")


class Journal(NamedTuple):
    """The journal exists from before the first package is installed until the example files are removed."""

    commands: List[str]  # the commands that the host lacked
    absent_files: List[str]  # the paths that did not exist before, where a package may put an example
    installed: List[str]  # the packages that the host had


_FORMAT = StoredFormat(
    1,
    lambda data: Journal(*(list(data[name]) for name in Journal._fields)),
    "Check that the packages are completely installed, then remove the file.",
    version_key="format",
)


def read_journal(path: str = JOURNAL) -> Optional[Journal]:
    return _FORMAT.read(path)


def possible_examples() -> List[str]:
    """Return the files that may be removed when an interrupted installation is finished."""
    journal = read_journal()
    return journal.absent_files if journal else []


def install(manager: PackageManager, commands: Sequence[str], packages: Sequence[str], config_dir: str) -> None:
    """Install `packages`, which provide `commands`. Both include the items of an interrupted installation."""
    with alone():
        earlier, before = read_journal(), manager.installed()
        journal = (earlier or Journal([], absent_examples(config_dir), sorted(before)))._replace(
            commands=list(commands)
        )
        _FORMAT.write(JOURNAL, journal._asdict())
        try:
            if earlier:
                manager.finish(packages, sorted(set(before) - set(earlier.installed)))
            else:
                manager.install(packages)
        except CommandError as error:
            if not earlier and manager.installed() == before:
                os.unlink(JOURNAL)
                raise
            raise CommandError(
                f"{error}\nThe next run goes on from here. If you finish the installation by hand, remove {JOURNAL}."
            ) from error
        remove_examples(manager, journal.absent_files)
        os.unlink(JOURNAL)


def absent_examples(config_dir: str) -> List[str]:
    return [path for path in (os.path.join(config_dir, name) for name in _EXAMPLES) if not os.path.lexists(path)]


def remove_examples(manager: PackageManager, paths: Sequence[str]) -> None:
    for path in paths:
        if os.path.exists(path) and manager.is_example(path):
            os.unlink(path)


def alone() -> ContextManager[None]:
    """Wait for the module of a killed run, which keeps running on the host."""
    make_folder(os.path.dirname(JOURNAL))
    return mutex(f"{JOURNAL}.lock")
