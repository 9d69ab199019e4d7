"""The stages on the database host: converting a copy, converting the database, and rolling it back."""

import gzip
import os
import re
from typing import Dict, List, Mapping

from ..._errors import CommandError, RefusedError
from ..backup.history import clusters_in
from ..backup.space import free_bytes
from ..conf.lines import read_plain_conf
from ..host import table_swap
from ..host.database import Database, read_login
from ..host.mariadb import quoted_name
from ..host.services import Service, listens
from . import daemons
from .conversion import Conversion
from .host_upgrade import Answer, HostUpgrade

_COUNTED = re.compile(r"(acct|user|qos|tres|\w+_(assoc|job|step|resv|wckey|assoc_usage_month))_table")
_OF_A_CLUSTER = re.compile(r"(.+)_(?:assoc|event|job|resv|step|suspend|wckey)_table")


def rehearse_database(upgrade: HostUpgrade) -> Answer:
    """Convert a copy on the same server, because the server determines how long the conversion takes."""
    site, login, conversion = _conf(upgrade), read_login(upgrade.host.config_dir), Conversion(upgrade, "rehearsal")
    live, name = Database(upgrade.long_runner, login), f"hpcops_rehearsal_{login.name}"[:64]
    is_local, schema = login.is_local, quoted_name(name)
    user = quoted_name(site.get("storageuser", site.get("slurmuser", "root")))
    # slurmdbd's user has privileges only on its own database. On a local server, root has all privileges.
    admin = live.as_root() if is_local else live
    copy = Database(upgrade.long_runner, admin.login._replace(name=name))
    conversion.stop()
    try:
        admin.query(f"DROP DATABASE IF EXISTS {schema}; CREATE DATABASE {schema}")
    except CommandError as error:
        raise RefusedError(
            f"the rehearsal needs a database of its own. On the server, run GRANT ALL ON {schema}.* TO {user}. {error}"
        ) from error
    try:
        _check_space(upgrade, live, admin.query("SELECT @@datadir")[0][0] if is_local else "")
        if is_local:
            admin.query(f"GRANT ALL ON {schema}.* TO {user}@'localhost'")
        copy.load(live.dump())
        # Otherwise the new slurmdbd would contact the live controllers.
        copy.query("UPDATE cluster_table SET control_host='', control_port=0")
        before = _rows(copy)
        conversion.start(site, name)
        return _check_rows(upgrade, "a copy of the database", conversion.wait(), before, _rows(copy))
    finally:
        conversion.stop()
        admin.query(f"DROP DATABASE IF EXISTS {schema}")
        if is_local:
            admin.query(
                f"GRANT ALL ON {schema}.* TO {user}@'localhost'; REVOKE ALL ON {schema}.* FROM {user}@'localhost'"
            )


def stop_slurmdbd(upgrade: HostUpgrade) -> Answer:
    daemons.stop_and_block(upgrade.long_runner, "slurmdbd")
    return Answer()


def convert(upgrade: HostUpgrade) -> Answer:
    """A rollback uses a dump of the stopped database, because the backup lacks the latest records."""
    workspace, conversion, live = upgrade.workspace, Conversion(upgrade, "conversion"), _live(upgrade)
    if workspace.notes.database == "converted":
        return Answer()
    if not conversion.is_running():
        # An interrupted conversion starts again from the old data.
        if workspace.notes.database:
            _load_dump(upgrade, live)
        else:
            _dump(upgrade, live)
        workspace.note(database="converting", rows=_rows(live))
        conversion.start(_conf(upgrade), read_login(upgrade.host.config_dir).name)
    answer = _check_rows(upgrade, "the database", conversion.wait(), workspace.notes.rows, _rows(live))
    workspace.note(database="converted", checksums=_checksums_of_other_clusters(upgrade))
    return answer


def protect_other_clusters(upgrade: HostUpgrade) -> Answer:
    """Stop a rollback if the new slurmdbd has records of another cluster, whose controller will not send them again."""
    before = upgrade.workspace.notes.checksums
    if not before:
        return Answer()
    stop_slurmdbd(upgrade)
    now = _checksums_of_other_clusters(upgrade)
    changed = {_OF_A_CLUSTER.sub(r"\1", table) for table in before if now.get(table) != before[table]}
    if not changed:
        return Answer()
    cause = f"The new slurmdbd has records of {', '.join(sorted(changed))}, which a rollback would discard."
    try:
        start_slurmdbd(upgrade)
    except CommandError as error:
        cause += f" {error}"
    return Answer(cause, has_scheduled="yes")


def restore_database(upgrade: HostUpgrade) -> Answer:
    Conversion(upgrade, "conversion").stop()
    if not upgrade.workspace.notes.database:
        return Answer()
    warnings = _load_dump(upgrade, _live(upgrade))
    upgrade.workspace.note(database="", checksums={})
    return Answer(warnings=warnings)


def start_slurmdbd(upgrade: HostUpgrade) -> Answer:
    site = _conf(upgrade)
    service = Service(upgrade.runner, "slurmdbd", site.get("logfile"))
    daemons.unblock("slurmdbd")
    service.do("start")
    service.wait_until_healthy(lambda: listens(int(site.get("dbdport", "6819"))))
    return Answer()


def _check_rows(
    upgrade: HostUpgrade, what: str, seconds: float, before: Mapping[str, int], after: Mapping[str, int]
) -> Answer:
    jobs = sum(rows for table, rows in before.items() if table.endswith("_job_table"))
    done = f"the new slurmdbd converted {what}, with {jobs:,} jobs, in {seconds:,.1f} seconds"
    fewer = [
        f"{rows - after.get(table, 0):,} of the {rows:,} rows of {table}"
        for table, rows in before.items()
        if after.get(table, 0) < rows
    ]
    if not fewer:
        return Answer(notes=[f"{done}, and lost nothing."])
    if not upgrade.options.accept_losses:
        raise RefusedError(f"{done}, and lost {', '.join(fewer)}. To upgrade anyway, set upgrade_accept_losses.")
    return Answer(warnings=[f"{done}, and lost {', '.join(fewer)}, as upgrade_accept_losses allows."])


def _rows(database: Database) -> Dict[str, int]:
    tables = [name for name in database.tables() if _COUNTED.fullmatch(name.replace("-", "_"))]
    counts = database.query("".join(f"SELECT COUNT(*) FROM {quoted_name(name)};" for name in tables))
    return {name: int(count) for name, (count,) in zip(tables, counts)}


def _checksums_of_other_clusters(upgrade: HostUpgrade) -> Dict[str, str]:
    live = _live(upgrade)
    others = set(clusters_in(live)) - {upgrade.options.cluster}
    tables = [name for name in live.tables() if _OF_A_CLUSTER.sub(r"\1", name) in others]
    rows = live.query("".join(f"CHECKSUM TABLE {quoted_name(name)};" for name in tables))
    return {name: checksum for name, (_, checksum) in zip(tables, rows)}


def _check_space(upgrade: HostUpgrade, live: Database, data_dir: str) -> None:
    """The server needs space for the copy, and for a second copy of each table during its conversion."""
    needs = [(upgrade.workspace.folder, live.size() // 2, "the dump for a rollback")]
    copy_size = 2 * live.size_on_disk()
    if data_dir:
        needs.append((data_dir, copy_size, "converting a copy"))
    for folder, size, purpose in needs:
        if free_bytes(folder) < size:
            raise RefusedError(
                f"{purpose} needs {size >> 20:,} MiB in {folder}, and {free_bytes(folder) >> 20:,} are free. Make room."
            )


def _dump(upgrade: HostUpgrade, live: Database) -> None:
    with open(os.path.join(upgrade.workspace.new_folder("dump", private=True), "database.sql.gz"), "wb") as file:
        with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=1) as packed:
            for chunk in live.dump():
                packed.write(chunk)
        file.flush()
        os.fsync(file.fileno())


def _load_dump(upgrade: HostUpgrade, live: Database) -> List[str]:
    with gzip.open(upgrade.workspace.path("dump", "database.sql.gz")) as packed:
        return table_swap.replace(live, packed)


def _live(upgrade: HostUpgrade) -> Database:
    return Database(upgrade.long_runner, read_login(upgrade.host.config_dir))


def _conf(upgrade: HostUpgrade) -> Dict[str, str]:
    return read_plain_conf(os.path.join(upgrade.host.config_dir, "slurmdbd.conf"))
