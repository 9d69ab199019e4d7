"""Reading, keeping and showing the files that the collection writes."""

import os
import stat
from typing import Dict, Optional

from ..._files import read_bytes, write_atomically
from ..conf.secrets import without_secrets

_SIGNATURE = "# Written by hpcops.cluster."
HEADER = f"{_SIGNATURE} Change the inventory, not this file: the next run replaces it."
COPY_SUFFIX = ".before-hpcops"
# As in conf/lines.py. Importing that would make every survey compile the parser.
_MAX_MIB = 32


def read_text(path: str, limit_mib: int = _MAX_MIB) -> Optional[str]:
    return read_bytes(path, limit_mib).decode("utf-8", "surrogateescape") if os.path.exists(path) else None


def lacks_header(text: Optional[str]) -> bool:
    """Whether there is a text, and it does not say that it is ours."""
    return bool(text and text.strip()) and not str(text).startswith(_SIGNATURE)


def copy_path(path: str, suffix: str) -> str:
    """That of a program is hidden. Slurm would try to run it by a pattern such as prolog.d/*, and drain the node."""
    folder, name = os.path.split(path)
    return os.path.join(folder, "." * bool(os.stat(path).st_mode & 0o111) + name + suffix)


def keep_copy(path: str, text: str, private: bool = False, suffix: str = COPY_SUFFIX) -> str:
    """Returns the path of the copy, which is no more open than the file. An earlier one of another text stays."""
    copy, number = copy_path(path, suffix), 1
    while read_text(copy) not in (None, text):
        number += 1
        copy = f"{copy_path(path, suffix)}.{number}"
    write_atomically(copy, text, 0o644 if os.stat(path).st_mode & stat.S_IROTH and not private else 0o600)
    return copy


def make_folder(path: str) -> None:
    """Every user reads Slurm's files, whatever the umask of this run."""
    mask = os.umask(0o022)
    try:
        os.makedirs(path, exist_ok=True)
    finally:
        os.umask(mask)


def diff(path: str, before: Optional[str], after: Optional[str]) -> Dict[str, str]:
    """In Ansible's form, without passwords."""
    return {"before_header": path, "after_header": path, "before": masked(before), "after": masked(after)}


def masked(text: Optional[str]) -> str:
    return without_secrets((text or "").encode("utf-8", "replace").decode())
