"""Replaces a database's tables with those of a dump, which is first loaded beside them under other names.

The tables need no privilege beyond those of slurmdbd. Nothing is dropped before the dump has loaded.
"""

import contextlib
import re
from typing import Iterable, Iterator, List

from ..._errors import ClusterError, CommandError, InputError
from .database import LOADED, REPLACED, Database
from .late_indexes import with_late_indexes
from .mariadb import quoted_name

_ON_A_TABLE = re.compile(
    rb"((?:/\*!\d+ )?(?:(?:CREATE|ALTER) TABLE|LOCK TABLES|(?:INSERT|REPLACE)[A-Z ]* INTO) `)(.+?)`(?!`)"
)
# A dump from a server with GTIDs also sets variables of the server, for which slurmdbd's login has no privilege.
_ON_THE_SESSION = re.compile(rb"(/\*M?!\d+ )?(SET (?!.*(GLOBAL|SQL_LOG_BIN))|UNLOCK TABLES|COMMIT)", re.IGNORECASE)
_COMMENT = re.compile(rb"--|\s*$|/\*M?!999999")
# The dump marks the statements of views and triggers with the server versions that introduced them.
_DEFINITION = re.compile(rb"/\*!5000[13] ")


def load_beside(database: Database, dump_lines: Iterable[bytes], builds_indexes_last: bool = False) -> bytes:
    """Return the statements for `define`, which can run only when the tables have their own names."""
    definitions: List[bytes] = []
    statements = renamed_statements(dump_lines, definitions)
    drop(database, LOADED)
    try:
        database.load(with_late_indexes(statements) if builds_indexes_last else statements)
    except ClusterError:
        with contextlib.suppress(ClusterError):
            drop(database, LOADED)
        raise
    if not _tables(database, LOADED):
        raise InputError("The dump of the database has no table.")
    return b"".join(definitions)


def definitions_in(dump_lines: Iterable[bytes]) -> bytes:
    definitions: List[bytes] = []
    for _ in renamed_statements(dump_lines, definitions):
        pass
    return b"".join(definitions)


def define(database: Database, definitions: bytes) -> List[str]:
    """Create the site's own triggers and views, and return warnings. Slurm itself has none."""
    if not definitions:
        return []
    # Only an administrator may create an object that runs with the privileges of another user.
    admin = database.as_root() if database.login.is_ours else database
    try:
        # A trigger stays with its table when that is renamed, and keeps its name from being used again.
        names = admin.query("SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = DATABASE()")
        admin.query("".join(f"DROP TRIGGER {quoted_name(name)};" for (name,) in names))
        admin.load([definitions])
    except CommandError as error:
        return [f"The site's triggers and views are incomplete. Create them as the database's administrator. {error}"]
    return []


def switch(database: Database) -> None:
    """Rename all tables in one step. If an earlier switch has set the original tables aside, those are kept."""
    loaded, live = _tables(database, LOADED), database.tables()
    if loaded and _tables(database, REPLACED):
        _drop(database, live)
        live = []
    if loaded:
        _rename(database, [*((name, _aside(name, REPLACED)) for name in live), *zip(loaded, map(_original, loaded))])


def switch_back(database: Database) -> bool:
    """Return whether there were replaced tables."""
    replaced = _tables(database, REPLACED)
    if replaced:
        _drop(database, database.tables())
        _rename(database, zip(replaced, map(_original, replaced)))
    return bool(replaced)


def replace(database: Database, dump_lines: Iterable[bytes]) -> List[str]:
    """Return warnings."""
    definitions = load_beside(database, dump_lines)
    switch(database)
    drop(database, REPLACED)
    return define(database, definitions)


def name_when_replaced(table: str) -> str:
    return _aside(table, REPLACED)


def drop(database: Database, suffix: str) -> None:
    _drop(database, _tables(database, suffix))


def renamed_statements(lines: Iterable[bytes], definitions: List[bytes]) -> Iterator[bytes]:
    """Yield only the statements that fill a renamed table. Those of triggers and views are added to `definitions`."""
    is_kept, is_inside, is_definition, is_routine = False, False, False, False
    for line in lines:
        if is_inside:
            is_inside = not line.endswith(b";\n")
            if is_kept:
                yield line
            elif is_definition:
                definitions.append(line)
        elif is_routine or line.startswith(b"DELIMITER "):
            is_routine = line.split() != [b"DELIMITER", b";"]
            definitions.append(line)
        elif not _COMMENT.match(line):
            is_definition, is_inside = bool(_DEFINITION.match(line)), not line.endswith(b";\n")
            table = None if is_definition else _ON_A_TABLE.match(line)
            is_kept = not is_definition and bool(table or _ON_THE_SESSION.match(line))
            if table:
                yield table.group(1) + _aside(table.group(2).decode(), LOADED).encode() + line[table.end(2) :]
            elif is_kept:
                yield line
            elif is_definition:
                definitions.append(line)


def _aside(name: str, suffix: str) -> str:
    """Slurm's names end in `table`, and may already have the greatest length. They keep their length."""
    return re.sub(r"table$", "$", name) + suffix


def _original(name: str) -> str:
    return re.sub(r"\$$", "table", name.rpartition("$")[0])


def _tables(database: Database, suffix: str) -> List[str]:
    return [name for name in database.all_tables() if name.endswith(suffix)]


def _drop(database: Database, names: List[str]) -> None:
    if names:
        database.query(f"SET foreign_key_checks=0; DROP TABLE {', '.join(map(quoted_name, names))}")


def _rename(database: Database, pairs: Iterable[Iterable[str]]) -> None:
    database.query("RENAME TABLE " + ", ".join(" TO ".join(map(quoted_name, pair)) for pair in pairs))
