"""What a host keeps during an upgrade: packages, copies for a rollback, and notes for resuming."""

import glob
import os
import shutil
from typing import Any, List, Mapping, NamedTuple, Optional, Sequence

from ..._files import remove_file
from ..._stored_format import StoredFormat
from ..host.files import make_folder

FOLDER = "/var/lib/hpcops/upgrade"
_MAX_MIB = 1024


class Notes(NamedTuple):
    version: str = ""  # the upgrade_version that the new packages were fetched for
    daemons: Sequence[str] = ()  # the daemons that were running
    absent_files: Sequence[str] = ()  # paths at which a file can only be a package's example
    packages: str = ""  # `installing` or `installed`, once the replacement has begun
    replaced_at: int = 0  # when the packages were replaced, in seconds since the epoch
    database: str = ""  # `converting` or `converted`, once the conversion has begun
    rows: Mapping[str, int] = {}  # the row count of each table before the conversion
    before: Optional[Mapping[str, Any]] = None  # on the primary, what the cluster must still have afterwards
    checksums: Mapping[str, str] = {}  # of the other clusters' tables after the conversion; the key may be absent


_FORMAT = StoredFormat(
    1,
    lambda data: Notes(*({"checksums": {}, **data}[name] for name in Notes._fields)),
    "The file says what the upgrade has done on this host. Fix it, or finish the upgrade by hand.",
)


class Workspace:
    def __init__(self, folder: str = FOLDER) -> None:
        self.folder = folder

    def path(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def new_folder(self, name: str, private: bool = False) -> str:
        """Create an empty folder. Unless it is private, the rehearsal's users must be able to read it."""
        self.remove(name)
        make_folder(self.path(name))
        os.chmod(self.path(name), 0o700 if private else 0o755)
        return self.path(name)

    def packages(self, name: str) -> List[str]:
        return sorted(path for ending in ("deb", "rpm") for path in glob.glob(self.path(name, f"*.{ending}")))

    def remove(self, name: str = "") -> None:
        # Remove the notes first, so that they never refer to missing files.
        if not name:
            remove_file(self.path("notes.json"))
        if os.path.exists(self.path(name)):
            shutil.rmtree(self.path(name))

    @property
    def notes(self) -> Notes:
        return _FORMAT.read(self.path("notes.json"), _MAX_MIB) or Notes()

    def note(self, **changes: Any) -> None:
        make_folder(self.folder)
        _FORMAT.write(self.path("notes.json"), self.notes._replace(**changes)._asdict(), 0o600, indent=None)
