"""Splits a gzip stream into numbered files, because some of Ansible's transfer methods hold a file in memory."""

import collections
import contextlib
import gzip
import hashlib
import io
import os
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Deque, Iterable, Iterator, List, NamedTuple, Optional, Sequence, cast

from ..._errors import InputError, RefusedError
from .space import RESERVE, free_bytes

PIECE_BYTES = 32 << 20
_BLOCK_BYTES = 1 << 20
_LEVEL, _THREADS, _GZIP = 3, 2, 31


class Piece(NamedTuple):
    name: str
    size: int
    sha256: str


class Packer:
    """A writable file. Its blocks are compressed in parallel, each as a separate gzip member."""

    def __init__(self, folder: str, name: str, pool: ThreadPoolExecutor, piece_bytes: int) -> None:
        self._folder, self._name, self._pool, self._piece_bytes = folder, name, pool, piece_bytes
        self._block = bytearray()
        self._waiting: Deque["Future[bytes]"] = collections.deque()  # noqa: UP037
        self._size = 0
        self.names: List[str] = []

    def write(self, data: bytes) -> int:
        self._block += data
        if len(self._block) >= _BLOCK_BYTES:
            self.flush(leave=2 * _THREADS)
        return len(data)

    def flush(self, leave: int = 0) -> None:
        self._waiting.append(self._pool.submit(_compressed, bytes(self._block)))
        self._block.clear()
        while len(self._waiting) > leave:
            self._append(self._waiting.popleft().result())

    def pieces(self) -> List[Piece]:
        return [piece_of(self._folder, name) for name in self.names]

    def _append(self, data: bytes) -> None:
        if free_bytes(self._folder) < RESERVE + len(data):
            raise RefusedError(f"The disk of {self._folder} is nearly full, so {self._name} was abandoned. Free space.")
        if not self.names or self._size + len(data) > self._piece_bytes:
            self.names.append(f"{self._name}.{len(self.names):04}")
            self._size = 0
        with open(os.path.join(self._folder, self.names[-1]), "ab", opener=_open_private) as file:
            self._size += file.write(data)


@contextlib.contextmanager
def packing(folder: str, name: str, piece_bytes: int = PIECE_BYTES) -> Iterator[Packer]:
    with ThreadPoolExecutor(_THREADS) as pool:
        packer = Packer(folder, name, pool, piece_bytes)
        yield packer
        packer.flush()


def pack(folder: str, name: str, chunks: Iterable[bytes], piece_bytes: int = PIECE_BYTES) -> List[Piece]:
    with packing(folder, name, piece_bytes) as packer:
        for chunk in chunks:
            packer.write(chunk)
    return packer.pieces()


def unpacked(folder: str, pieces: Sequence[Piece]) -> Iterator[bytes]:
    for piece in pieces:
        try:
            with gzip.open(os.path.join(folder, piece.name)) as file:
                yield from chunks_of(cast(IO[bytes], file))
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{os.path.join(folder, piece.name)} cannot be unpacked: {error}.") from error


def reading(chunks: Iterable[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Reader(iter(chunks)))


def piece_of(folder: str, name: str) -> Piece:
    digest = hashlib.sha256()
    with open(os.path.join(folder, name), "rb") as file:
        for chunk in chunks_of(file):
            digest.update(chunk)
        return Piece(name, file.tell(), digest.hexdigest())


def fault_of(folder: str, piece: Piece, verify_checksum: bool = True) -> Optional[str]:
    path = os.path.join(folder, piece.name)
    if not os.path.isfile(path):
        return f"{piece.name} is missing"
    if os.path.getsize(path) != piece.size:
        return f"{piece.name} has {os.path.getsize(path):,} bytes of {piece.size:,}"
    if verify_checksum and piece_of(folder, piece.name) != piece:
        return f"{piece.name} has another checksum"
    return None


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK_BYTES), b"")


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def sync(path: str) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def _compressed(block: bytes) -> bytes:
    compressor = zlib.compressobj(_LEVEL, zlib.DEFLATED, _GZIP)
    return compressor.compress(block) + compressor.flush()


class _Reader(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, target: "memoryview") -> int:  # type: ignore[override]
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(rest), len(target))
        target[:size], self._rest = rest[:size], rest[size:]
        return size
