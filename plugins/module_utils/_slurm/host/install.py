"""Installing packages so that the next run finishes what an interrupted one began."""

import contextlib
import fcntl
import json
import os
from typing import Iterator, List, NamedTuple, Optional, Sequence

from ..._errors import CommandError, InputError
from ..._files import write_atomically
from .files import make_folder, read_text
from .package_manager import PackageManager

JOURNAL = "/var/lib/hpcops/install.json"
_FORMAT = 1
_EXAMPLES = ("slurm.conf", "cgroup.conf", "slurmdbd.conf")


class Journal(NamedTuple):
    """Exists from before the first package until the examples that came with them are gone."""

    commands: List[str]  # those that the host lacked
    absent_files: List[str]  # the paths at which a file can only be a package's example, or newer
    installed: List[str]  # the packages that the host had


def read_journal(path: str = JOURNAL) -> Optional[Journal]:
    text = read_text(path)
    if text is None:
        return None
    try:
        data = json.loads(text)
        if data["format"] != _FORMAT:
            raise InputError(f"{path} is from a later hpcops.cluster. Finish the installation with that one.")
        return Journal(*(list(data[name]) for name in Journal._fields))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. Check that the packages are whole, then remove it.") from error


def possible_examples() -> List[str]:
    """The files that finishing an interrupted installation may remove. Whose they are is judged after that."""
    journal = read_journal()
    return journal.absent_files if journal else []


def install(manager: PackageManager, commands: Sequence[str], packages: Sequence[str], config_dir: str) -> None:
    """`packages` bring `commands`. Both include those of an interrupted installation."""
    with alone():
        earlier, before = read_journal(), manager.installed()
        journal = (earlier or Journal([], absent_examples(config_dir), sorted(before)))._replace(
            commands=list(commands)
        )
        write_atomically(JOURNAL, json.dumps({"format": _FORMAT, **journal._asdict()}))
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
                f"{error}\nThe next run goes on from here. If you finish it by hand instead, remove {JOURNAL}."
            ) from error
        remove_examples(manager, journal.absent_files)
        os.unlink(JOURNAL)


def absent_examples(config_dir: str) -> List[str]:
    return [path for path in (os.path.join(config_dir, name) for name in _EXAMPLES) if not os.path.lexists(path)]


def remove_examples(manager: PackageManager, paths: Sequence[str]) -> None:
    for path in paths:
        if os.path.exists(path) and manager.is_example(path):
            os.unlink(path)


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """The module of a run that was killed goes on by itself, so the next run waits for it."""
    make_folder(os.path.dirname(JOURNAL))
    with open(os.open(f"{JOURNAL}.lock", os.O_CREAT | os.O_RDWR, 0o600)) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
