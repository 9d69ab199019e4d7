"""The usage store: a folder of self-contained files that are checksummed and replaced atomically.

    store.jsonl                the cluster's name, and the time zone of the days
    day-2025-03-01.jsonl       a day's figures and runs
    closed-2025-03.jsonl       a closed month's prices, account tree and bill
    closed-2025-03-01.jsonl    the same, at the time when its month was closed
    utilization-2025-03.jsonl  sreport's figures for each day of a month, in the head
    sum-*.jsonl                a cached sum of a month or a quarter, rebuilt when a day changes

Each file has lines of JSON: the format version with a checksum of each other line, a short head, and a long body.
Since version 2, a day has a fourth line with its runs.
There is no index file, so a copy that is made file by file is also consistent.
"""

import contextlib
import fcntl
import hashlib
import itertools
import json
import os
import re
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Tuple, Type, TypeVar, cast

from ..._errors import ClusterError, InputError
from ..._files import write_atomically
from ..._waiting import wait_until

FORMAT_VERSION = 2
_SUFFIX = ".jsonl"
_STALE_TEMPORARY_FILE = re.compile(r"\.(store|(day|closed|sum|utilization)-[a-z0-9-]+)\.jsonl\.\w+")

JsonObject = Dict[str, Any]
_Head = TypeVar("_Head", bound=NamedTuple)


class StoreInfo(NamedTuple):
    """The head of store.jsonl. The field names are the stored keys."""

    cluster: str
    timezone: str


class _Checksums(NamedTuple):
    head: str
    body: str
    runs: str = ""


class _CachedHead(NamedTuple):
    head: JsonObject
    checksums: _Checksums


class Store:
    """If writing fails or is not allowed, new files are kept in memory, and `unsaved` has the reason."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.may_write = False
        self.unsaved = ""
        self._heads: Dict[str, Optional[_CachedHead]] = {}
        self._in_memory: Dict[str, List[str]] = {}

    def names(self, pattern: str) -> List[str]:
        with self._reading(self.path):
            files = os.listdir(self.path) if os.path.lexists(self.path) else []
        names = {name[: -len(_SUFFIX)] for name in files if name.endswith(_SUFFIX)} | self._in_memory.keys()
        return sorted(name for name in names if re.fullmatch(pattern, name))

    def info(self) -> Optional[StoreInfo]:
        return self.head_as(StoreInfo, "store") if self.head("store") else None

    def head(self, name: str) -> Optional[JsonObject]:
        """Return the file's head, or None if the file does not exist."""
        cached = self._cached_head(name)
        return cached.head if cached else None

    def head_as(self, record: Type[_Head], name: str) -> _Head:
        """Return the head of a file that must exist. The record's field names are the stored keys.

        A field with a default was added in a later version.
        """
        head = self.head(name)
        if head is None:
            raise self._damaged(name, "missing")
        return cast(_Head, cast(Any, record)(**{key: head[key] for key in record._fields if key in head}))

    def body_checksum(self, name: str) -> str:
        cached = self._cached_head(name)
        return cached.checksums.body if cached else ""

    def body(self, name: str) -> JsonObject:
        return self._line(name, "body")

    def has_runs(self, name: str) -> bool:
        cached = self._cached_head(name)
        return bool(cached and cached.checksums.runs)

    def runs(self, name: str) -> Optional[JsonObject]:
        return self._line(name, "runs") if self.has_runs(name) else None

    def put(self, name: str, head: JsonObject, body: Optional[JsonObject], runs: Optional[JsonObject] = None) -> None:
        values = [head, body] if runs is None else [head, body, runs]
        lines = [json.dumps(value, separators=(",", ":")) for value in values]
        checksums = _Checksums(*(checksum(line.encode()) for line in lines))
        self._heads[name] = _CachedHead(json.loads(lines[0]), checksums)
        if self.may_write:
            first = {"format_version": FORMAT_VERSION, **dict(zip(_Checksums._fields, checksums[: len(lines)]))}
            try:
                write_atomically(
                    self.file(name), "\n".join([json.dumps(first), *lines, ""]), *_mode_and_owner(self.path)
                )
                self._in_memory.pop(name, None)
                return
            except OSError as error:
                self.stop_writing(f"Cannot write {self.file(name)}: {error.strerror}.")
        self._in_memory[name] = lines

    def stop_writing(self, cause: str) -> None:
        self.may_write, self.unsaved = False, self.unsaved or cause

    def check_write_access(self) -> None:
        """For check mode, set `unsaved` if a real run could not write in the folder, or could not create it."""
        folder = self.path
        while not os.path.lexists(folder):
            folder = os.path.dirname(folder)
        if not os.access(folder, os.W_OK | os.X_OK, effective_ids=True):
            self.stop_writing(f"Cannot write in {self.path}: this user has no write access to {folder}.")

    def has_unsaved_days(self) -> bool:
        return any(not name.startswith(("sum-", "utilization-")) for name in self._in_memory)

    def file(self, name: str) -> str:
        return os.path.join(self.path, name + _SUFFIX)

    def _line(self, name: str, part: str) -> JsonObject:
        position = _Checksums._fields.index(part)
        if name in self._in_memory:
            parsed: JsonObject = json.loads(self._in_memory[name][position])
            return parsed
        with self._reading(self.file(name)), open(self.file(name), "rb") as file:
            checksums = self._parse_checksums(name, file.readline())
            return self._parse_verified(name, next(itertools.islice(file, position, None), b""), checksums[position])

    def _cached_head(self, name: str) -> Optional[_CachedHead]:
        if name not in self._heads:
            path = self.file(name)
            self._heads[name] = None
            with self._reading(path), contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
                checksums = self._parse_checksums(name, file.readline(1000))
                head = self._parse_verified(name, file.readline(), checksums.head)
                self._heads[name] = _CachedHead(head, checksums)
        return self._heads[name]

    def _parse_checksums(self, name: str, line: bytes) -> _Checksums:
        try:
            first = json.loads(line.decode("utf-8-sig"))
            if first["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{self.file(name)} has the format_version {first['format_version']}, and this release reads "
                    f"up to {FORMAT_VERSION}. Upgrade hpcops.cluster."
                )
            return _Checksums(first["head"], first["body"], first.get("runs", ""))
        except (ValueError, KeyError, TypeError):
            raise self._damaged(name) from None

    def _parse_verified(self, name: str, line: bytes, expected: str) -> JsonObject:
        if checksum(line.rstrip(b"\r\n")) != expected:
            raise self._damaged(name)
        parsed: JsonObject = json.loads(line.decode())
        return parsed

    def _damaged(self, name: str, how: str = "damaged or was edited") -> InputError:
        advice = {
            "sum": "Remove the file. It is rebuilt from the stored days.",
            "utilization": "Restore it from a backup, or remove it so that sreport is queried again.",
            "day": "Restore it from a backup, or remove it to have the day read again, if Slurm still has its jobs.",
        }.get(name.partition("-")[0], "Restore it from a backup.")
        return InputError(f"{self.file(name)} is {how}. {advice}")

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
    """Open the store. Writers take turns, so a later run reuses the stored days. The lock ends with its process."""
    if not os.path.isabs(path):
        raise InputError(f'The usage store is "{path}". Give an absolute path, such as /var/lib/hpcops/usage.')
    store = Store(path)
    with contextlib.ExitStack() as stack:
        try:
            if write:
                os.makedirs(path, 0o700, exist_ok=True)
                mode, owner = _mode_and_owner(path)
                # Anyone who can open the file can lock it, so those who may only read the store get no access.
                mode &= 0o660 if mode & 0o020 else 0o600
                lock = os.open(os.path.join(path, "lock"), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, mode)
                stack.callback(os.close, lock)
                if owner:
                    os.fchown(lock, *owner)
                if os.fstat(lock).st_uid == os.geteuid() or owner:
                    os.fchmod(lock, mode)
                if not wait_until(lambda: _try_lock(lock), patience):
                    raise ClusterError(
                        f"Another run has locked the usage store {path} for {patience:g} seconds. Try later."
                    )
                for name in filter(_STALE_TEMPORARY_FILE.fullmatch, os.listdir(path)):
                    os.unlink(os.path.join(path, name))
                store.may_write = True
        except OSError as error:
            store.stop_writing(f"Cannot write in {path}: {error.strerror}.")
        yield store


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _try_lock(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _mode_and_owner(path: str) -> Tuple[int, Optional[Tuple[int, int]]]:
    """Return the mode and owner for a file. They follow the folder, so the folder alone controls access."""
    status = os.stat(path)
    return status.st_mode & 0o664, (status.st_uid, status.st_gid) if os.geteuid() == 0 else None
