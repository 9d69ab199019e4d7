"""A MariaDB on the slurmdbd host, with the settings that Slurm recommends."""

import os
from typing import List, Optional

from ..._errors import InputError
from ..._files import write_atomically
from ..._runner import Runner
from .changes import HostChange
from .files import HEADER, read_text
from .services import Service

_FOLDERS = ("/etc/mysql/mariadb.conf.d", "/etc/my.cnf.d")


def server_settings(memory_mb: int) -> str:
    """Use a quarter of the memory, up to the 4 GiB that Slurm advises, because slurmctld often shares the host."""
    pool_mb = max(128, min(4096, memory_mb // 4 // 1024 * 1024 or memory_mb // 4 // 128 * 128))
    return (
        f"{HEADER}\n[mysqld]\ninnodb_buffer_pool_size={pool_mb}M\ninnodb_log_file_size={min(256, pool_mb // 4)}M\n"
        "innodb_lock_wait_timeout=900\nmax_allowed_packet=16M\n"
        "# On from MariaDB 11.6, where it makes slurmdbd's transactions fail.\nloose_innodb_snapshot_isolation=OFF\n"
    )


def quoted_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def statements(database: str, user: str, password: Optional[str]) -> str:
    """An existing user keeps its password. Without a password, the Unix user of the same name may log in."""
    account = f"{_quoted(user)}@'localhost'"
    auth = f"BY {_quoted(password)}" if password else "VIA unix_socket"
    name = quoted_name(database)
    return (
        f"SET sql_mode=''; CREATE DATABASE IF NOT EXISTS {name}; "
        f"CREATE USER IF NOT EXISTS {account} IDENTIFIED {auth}; GRANT ALL ON {name}.* TO {account};"
    )


def is_installed(runner: Runner) -> bool:
    return Service(runner, "mariadb").property("LoadState") != ["not-found"]


def has_user(runner: Runner, user: str) -> bool:
    return _sql(runner, f"SELECT COUNT(*) FROM mysql.user WHERE user={_quoted(user)}") != "0"


def create_database(runner: Runner, database: str, user: str, password: Optional[str]) -> None:
    if not password:
        _load_socket_login(runner)
    _sql(runner, statements(database, user, password))


def mariadb_changes(runner: Runner, database: str, user: str, password: Optional[str], start: bool) -> List[HostChange]:
    folder = next(filter(os.path.isdir, _FOLDERS), None)
    if folder is None:
        raise InputError("MariaDB is not installed here. Install it, or set StorageHost in slurmdbd_config.")
    path, service = f"{folder}/90-slurm.cnf", Service(runner, "mariadb")
    text = server_settings(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20)

    def write() -> None:
        service.mark_pending("restart")
        write_atomically(path, text)

    def run() -> None:
        service.do("restart" if service.is_active() else "start")
        service.clear_pending()

    changes = [HostChange(f"write {path}", write)] if read_text(path) != text else []
    if not start:
        return changes
    running = service.is_active()
    if changes or not running or service.pending_action() != "none":
        changes.append(HostChange("restart mariadb" if running else "start mariadb", run))
    query = (
        "SELECT COUNT(*) FROM mysql.db, information_schema.schemata WHERE "
        f"schema_name={_quoted(database)} AND db=schema_name AND user={_quoted(user)} AND host='localhost'"
    )
    if not running or _sql(runner, query) == "0":
        changes.append(
            HostChange(f"create the database {database}", lambda: create_database(runner, database, user, password))
        )
    return changes


def _load_socket_login(runner: Runner) -> None:
    """MariaDB before 10.4.3, as on EL 8, ships the unix_socket plugin but does not load it."""
    status = _sql(runner, "SELECT plugin_status FROM information_schema.plugins WHERE plugin_name='unix_socket'")
    if not status:
        _sql(runner, "INSTALL SONAME 'auth_socket'")
    elif status != "ACTIVE":
        raise InputError(
            "MariaDB's plugin unix_socket is turned off, so slurmdbd cannot log in without a password. "
            "Enable the plugin, or set slurmdbd_password."
        )


def _sql(runner: Runner, text: str) -> str:
    """Pass the SQL on standard input, so that no password appears in the process list."""
    client = "mariadb" if runner.find("mariadb") else "mysql"
    return runner.run([client, "--batch", "--skip-column-names"], text).strip()


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"
