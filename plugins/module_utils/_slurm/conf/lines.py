"""The syntax that all of Slurm's configuration files share: Key=value pairs, comments, continuations and Include."""

import os
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from ..._errors import InputError
from ..._files import read_bytes

MAX_MIB = 32  # for a file together with its included files
MAX_INCLUDE_DEPTH = 16
MAX_INCLUDES = 20_000

# Slurm treats += and similar operators as =.
_PAIR = re.compile(r'\s*([\w.]+)\s*[-*+/]?=\s*(?:"([^"]*)"|(\S+))(?=\s|$)', re.ASCII)
_BARE_KEY = re.compile(r"\s*([\w.]{1,80})\s*=\s*", re.ASCII)
_INCLUDE = re.compile(r"\s*include\s+([^\s=]\S*)\s*", re.ASCII | re.IGNORECASE)
_OTHER_SPACE = re.compile(r"\s")
_HOSTLISTS = ("nodename", "nodes", "downnodes", "nodeaddr", "nodehostname", "bcastaddr")


class Line(NamedTuple):
    path: str
    number: int
    pairs: List[Tuple[str, str]]  # at least one, with the keys as they are spelt

    @property
    def key(self) -> str:
        return self.pairs[0][0].lower()

    @property
    def value(self) -> str:
        return self.pairs[0][1]

    def others(self) -> Dict[str, str]:
        """Return the pairs after the first, by lower-case key."""
        return {key.lower(): value for key, value in self.pairs[1:]}

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.number}: {cause}")


class Source(NamedTuple):
    lines: List[Line]
    files: List[str]  # the file itself, then its included files


def read_lines(path: str, text: Optional[str] = None) -> Source:
    """Read a file's lines, with included files inlined. If `text` is given, it replaces the file's content."""
    reader = _Reader(path)
    reader.read(path, text, ())
    return Source(reader.lines, list(dict.fromkeys(reader.files)))


def read_plain_conf(path: str, text: Optional[str] = None) -> Dict[str, str]:
    """Read a file with one setting per line, such as cgroup.conf, by lower-case key. The last value wins."""
    return {line.key: only_value(line) for line in read_lines(path, text).lines}


def read_settings(path: str) -> Dict[str, str]:
    """Return the first value of each line, by lower-case key. A missing file has no settings."""
    return {line.key: line.value for line in read_lines(path).lines} if os.path.exists(path) else {}


def only_value(line: Line) -> str:
    if len(line.pairs) > 1:
        raise line.error(f"Slurm allows nothing after {line.pairs[0][0]}. Give each setting a value and its own line.")
    return line.value


def written(value: str) -> str:
    """Escape and quote a value, so that Slurm reads it back unchanged."""
    escaped = re.sub(r"[\\#]", r"\\\g<0>", value)
    return escaped if re.fullmatch(r"\S+", value) else f'"{escaped}"'


class _Reader:
    def __init__(self, path: str) -> None:
        self.lines: List[Line] = []
        self.files: List[str] = []
        self._folder = os.path.dirname(path)
        self._size = 0
        self._cluster_name = ""

    def read(self, path: str, text: Optional[str], parents: Tuple[str, ...]) -> None:
        if text is None:
            text = read_bytes(path, MAX_MIB).decode("utf-8-sig", "replace")
        if "\r" in text.strip() and "\n" not in text:
            raise InputError(f"{path} ends its lines with CR alone, so that Slurm sees one line. Save it with LF.")
        self.files.append(path)
        self._size += len(text)
        if self._size > MAX_MIB << 20:
            raise InputError(f"{self.files[0]} with its included files is larger than the limit of {MAX_MIB} MiB.")
        for number, content in _joined_lines(text):
            line = Line(path, number, [])
            include = _INCLUDE.fullmatch(content)
            if include:
                self._include(line, include.group(1), (*parents, os.path.realpath(path)))
                continue
            line.pairs.extend(_pairs(line, content))
            self.lines.append(line)
            if line.key == "clustername":
                self._cluster_name = line.value.lower()

    def _include(self, line: Line, name: str, parents: Tuple[str, ...]) -> None:
        path = self._locate(line, name)
        if os.path.realpath(path) in parents:
            raise line.error(f"{path} includes itself. Remove this Include.")
        if len(parents) > MAX_INCLUDE_DEPTH:
            raise line.error(f"Include is nested deeper than the limit of {MAX_INCLUDE_DEPTH} files.")
        if len(self.files) > MAX_INCLUDES:
            raise line.error(f"Include is used more often than the limit of {MAX_INCLUDES:,} times.")
        self.read(path, None, parents)

    def _locate(self, line: Line, name: str) -> str:
        if "%c" in name and not self._cluster_name:
            raise line.error(f"Include {name} needs the cluster's name. Put ClusterName above it.")
        if "*" in name:
            raise line.error(f"Slurm does not expand the * of Include {name}. Name each file.")
        name = name.replace("%c", self._cluster_name)
        # Slurm 22.05 looks beside the including file, and 24.11 beside slurm.conf.
        places = [os.path.normpath(os.path.join(folder, name)) for folder in (self._folder, os.path.dirname(line.path))]
        found = [place for place in places if os.path.isfile(place)]
        if not found:
            raise line.error(f"The included file {places[0]} does not exist, or is not a file that this user can see.")
        if not os.path.samefile(found[0], found[-1]):
            raise line.error(f"Slurm releases differ on whether this is {' or '.join(found)}. Give the absolute path.")
        return found[0]


def _joined_lines(text: str) -> Iterator[Tuple[int, str]]:
    """Yield each non-empty logical line, without comments and escapes, with the number of its first line."""
    pieces: List[str] = []
    for number, raw in enumerate([*text.split("\n"), ""], 1):
        piece, continued = _unescaped(raw) if "\\" in raw else (raw.partition("#")[0], False)
        pieces.append(piece)
        if not continued:
            content = "".join(pieces)
            if content.strip():
                yield number - len(pieces) + 1, content
            pieces = []


def _unescaped(raw: str) -> Tuple[str, bool]:
    """Return a line's text, and whether the next line continues it. A comment may follow the backslash."""
    content = re.sub(r"(\\.)|#.*", lambda match: match.group(1) or "", raw).rstrip()
    continued = (len(content) - len(content.rstrip("\\"))) % 2 == 1
    return re.sub(r"\\(.?)", r"\1", content), continued


def _pairs(line: Line, content: str) -> List[Tuple[str, str]]:
    pairs = []
    position = 0
    match = _PAIR.match(content)
    while match:
        if match.group(1).lower() in _HOSTLISTS and _OTHER_SPACE.search(match.group(3) or ""):
            raise line.error(f"The value of {match.group(1)} contains a no-break space or similar. Use a plain space.")
        pairs.append((match.group(1), match.group(2) or match.group(3) or ""))
        position = match.end()
        match = _PAIR.match(content, position)
    rest = content[position:]
    if not rest.strip():
        return pairs
    # Never quote the text in a message, because it may be part of a password.
    bare = _BARE_KEY.fullmatch(rest)
    if bare and not pairs:
        raise line.error(f"{bare.group(1)} has no value, which Slurm rejects. Give a value, or remove the line.")
    if pairs:
        raise line.error(
            f"What follows the value of {pairs[-1][0]} is not Key=value. Put a value that has spaces in double quotes."
        )
    raise line.error("This is not Key=value, a comment or an Include. Check that it is a Slurm configuration file.")
