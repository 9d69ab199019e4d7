"""The store's folder: files that are each whole, checked, and replaced atomically.

    store.jsonl                the cluster, and the time zone of the days
    day-2025-03-01.jsonl       a day's figures, as slurmdbd last had them
    closed-2025-03.jsonl       a closed month's prices, tree and bill
    closed-2025-03-01.jsonl    a day's figures when its month was closed
    utilization-2025-03.jsonl  sreport's figures for each of a month's days, in the head
    sum-*.jsonl                a month or a quarter added up; only to be fast, and made again when a day changes

Each has a line of JSON with its version and two checksums, a short line (the head), and a long one (the body).
There is no index, so a copy that takes the files one by one is consistent too.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import re
from typing import Any, Dict, Iterator, List, Optional, Tuple

from ..._errors import ClusterError, InputError
from ..._files import write_atomically
from ..._waiting import wait_until

FORMAT_VERSION = 1
_SUFFIX = ".jsonl"
_LEFT_BY_A_KILL = re.compile(r"\.(store|(day|closed|sum|utilization)-[a-z0-9-]+)\.jsonl\.\w+")

Json = Any


class Store:
    """Where it cannot or may not write, it keeps new files in memory, and `unsaved` says why."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.may_write = False
        self.unsaved = ""
        self._heads: Dict[str, Optional[Tuple[Json, str]]] = {}
        self._in_memory: Dict[str, str] = {}

    def names(self, pattern: str) -> List[str]:
        with self._reading(self.path):
            files = os.listdir(self.path) if os.path.lexists(self.path) else []
        names = {name[: -len(_SUFFIX)] for name in files if name.endswith(_SUFFIX)} | self._in_memory.keys()
        return sorted(name for name in names if re.fullmatch(pattern, name))

    def head(self, name: str) -> Json:
        """None if there is no such file."""
        return (self._head_and_digest(name) or (None,))[0]

    def digest(self, name: str) -> str:
        """Changes with the body."""
        return (self._head_and_digest(name) or ("", ""))[1]

    def body(self, name: str) -> Json:
        if name in self._in_memory:
            return json.loads(self._in_memory[name])
        with self._reading(self.file(name)), open(self.file(name), "rb") as file:
            sums = self._sums(name, file.readline())
            file.readline()
            return self._checked(name, file.readline(), sums["body"])

    def put(self, name: str, head: Json, body: Json) -> None:
        lines = [json.dumps(value, separators=(",", ":")) for value in (head, body)]
        sums = dict(zip(("head", "body"), (checksum(line.encode()) for line in lines)))
        self._heads[name] = json.loads(lines[0]), sums["body"]
        if self.may_write:
            text = "\n".join([json.dumps({"format_version": FORMAT_VERSION, **sums}), *lines, ""])
            try:
                write_atomically(self.file(name), text, *_like_folder(self.path))
                self._in_memory.pop(name, None)
                return
            except OSError as error:
                self.stop_writing(f"Cannot write {self.file(name)}: {error.strerror}.")
        self._in_memory[name] = lines[1]

    def stop_writing(self, cause: str) -> None:
        self.may_write, self.unsaved = False, self.unsaved or cause

    def has_unsaved_days(self) -> bool:
        return any(not name.startswith(("sum-", "utilization-")) for name in self._in_memory)

    def file(self, name: str) -> str:
        return os.path.join(self.path, name + _SUFFIX)

    def _head_and_digest(self, name: str) -> Optional[Tuple[Json, str]]:
        if name not in self._heads:
            path = self.file(name)
            self._heads[name] = None
            with self._reading(path), contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                sums = self._sums(name, file.readline(1000))
                self._heads[name] = self._checked(name, file.readline(), sums["head"]), sums["body"]
        return self._heads[name]

    def _sums(self, name: str, line: bytes) -> Dict[str, str]:
        try:
            first = json.loads(line.decode("utf-8-sig"))
            if first["format_version"] != FORMAT_VERSION:
                raise InputError(
                    f"{self.file(name)} has the format_version {first['format_version']}, and this release reads "
                    f"{FORMAT_VERSION}. Upgrade hpcops.cluster."
                )
            return {"head": first["head"], "body": first["body"]}
        except (ValueError, KeyError, TypeError):
            raise self.damaged(name) from None

    def _checked(self, name: str, line: bytes, expected: str) -> Json:
        if checksum(line.rstrip(b"\r\n")) != expected:
            raise self.damaged(name)
        return json.loads(line.decode())

    def damaged(self, name: str, how: str = "damaged or was edited") -> InputError:
        way_out = {
            "sum": "Remove it: it is made again from the days.",
            "utilization": "Restore it from a backup, or remove it to have sreport asked again.",
            "day": "Restore it from a backup, or remove it to have the day read again, if Slurm still has its jobs.",
        }.get(name.partition("-")[0], "Restore it from a backup.")
        return InputError(f"{self.file(name)} is {how}. {way_out}")

    @contextlib.contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot read {path}: {error.strerror}. The usage store must be a folder that this user may read."
            ) from error


@contextlib.contextmanager
def open_store(path: str, write: bool, patience: float) -> Iterator[Store]:
    """Runs that write take turns, so the second finds what the first has read. The lock ends with its process."""
    if not os.path.isabs(path):
        raise InputError(f'The usage store is "{path}". Give a whole path, such as /var/lib/hpcops/usage.')
    store = Store(path)
    with contextlib.ExitStack() as stack:
        try:
            if write:
                os.makedirs(path, 0o700, exist_ok=True)
                mode, owner = _like_folder(path)
                lock = os.open(os.path.join(path, "lock"), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, mode)
                stack.callback(os.close, lock)
                if owner:
                    os.fchown(lock, *owner)
                if os.fstat(lock).st_uid == os.geteuid() or owner:
                    os.fchmod(lock, mode)
                if not wait_until(lambda: _take(lock), patience):
                    raise ClusterError(
                        f"Another run has had the usage store {path} for {patience:g} seconds. Try later."
                    )
                for name in filter(_LEFT_BY_A_KILL.fullmatch, os.listdir(path)):
                    os.unlink(os.path.join(path, name))
                store.may_write = True
        except OSError as error:
            store.stop_writing(f"Cannot write in {path}: {error.strerror}.")
        yield store


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _like_folder(path: str) -> Tuple[int, Optional[Tuple[int, int]]]:
    """The mode and owner for a file, so that the folder's alone decide who may use the store."""
    status = os.stat(path)
    return status.st_mode & 0o664, (status.st_uid, status.st_gid) if os.geteuid() == 0 else None
