"""The versioned JSON files that the collection stores, and that every later release must read."""

import json
import os
from typing import Any, Callable, Dict, Generic, Mapping, Optional, TypeVar, Union

from ._errors import InputError
from ._files import read_bytes, write_atomically

Record = TypeVar("Record")
Document = Dict[str, Any]


class StoredFormat(Generic[Record]):
    """Reads and writes one kind of file.

    `parse` turns a document of the current `version` into a record. `migrations` has a function for each older version,
    which turns its document into one of the next version. A document without a version has the version 0.
    `if_damaged` tells the administrator what to do about a file that cannot be parsed.
    """

    def __init__(
        self,
        version: int,
        parse: Callable[[Document], Record],
        if_damaged: str,
        migrations: Optional[Mapping[int, Callable[[Document], Document]]] = None,
        version_key: str = "format_version",
    ) -> None:
        self._version, self._parse, self._if_damaged = version, parse, if_damaged
        self._migrations, self._version_key = migrations or {}, version_key

    def read(self, path: str, limit_mib: int = 64) -> Optional[Record]:
        """Return None if the file does not exist."""
        return self.loads(read_bytes(path, limit_mib), path) if os.path.exists(path) else None

    def loads(self, content: Union[str, bytes], path: str) -> Record:
        try:
            document = json.loads(content)
            version = document.pop(self._version_key, 0)
            if version > self._version:
                raise InputError(
                    f"{path} is from a later hpcops.cluster: it has format {version}. "
                    "Use the release that wrote the file, or a newer one."
                )
            for older in range(version, self._version):
                if older not in self._migrations:
                    raise ValueError(f"its {self._version_key} is missing or unknown")
                document = self._migrations[older](document)
            return self._parse(document)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{path} is damaged: {cause[:200]}. {self._if_damaged}") from error

    def dumps(self, document: Mapping[str, object], indent: Optional[int] = 1) -> str:
        return json.dumps({self._version_key: self._version, **document}, indent=indent) + "\n"

    def write(
        self, path: str, document: Mapping[str, object], mode: Optional[int] = None, indent: Optional[int] = 1
    ) -> None:
        """Give no `indent` for a document that may be large, since Python indents JSON several times more slowly."""
        write_atomically(path, self.dumps(document, indent), mode)
