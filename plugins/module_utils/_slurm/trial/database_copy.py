"""Applies a change of accounts to a private copy of the database, and turns that copy into slurmctld's cache."""

import collections
import contextlib
import os
import pwd
import re
import threading
from typing import Iterator, Mapping, NamedTuple, Sequence

from ..._errors import ClusterError, CommandError
from ..._runner import Runner
from ..client import DatabaseUpdate, SlurmClient
from ..conf.lines import read_plain_conf
from ..host.database import Database, Login, has_client, login_of
from ..host.installation import installed_release
from ..settings import Release
from .account_cache import AccountCache, read_cache
from .area import NoRehearsalError, TrialArea, rehearsal_area
from .controller import TrialController
from .files import Edits, settings_text
from .isolation import NOBODY_ID, limited, private_network
from .output import cause_of_failure

# slurmdbd creates these tables again, empty. They hold the history, and the links to other clusters.
_NOT_COPIED = re.compile(
    r"(.*_)?(job|job_env|job_script|step|event|suspend|resv|txn|last_ran|usage_\w+|federation)_table"
)
_SERVER = ("mariadbd", "mysqld", "/usr/libexec/mariadbd", "/usr/libexec/mysqld")
_INSTALLER = ("mariadb-install-db", "mysql_install_db")
# The copy is thrown away, so nothing has to reach the disk.
_SERVER_OPTIONS = (
    *("--debug-no-sync", "--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=0"),
    *("--innodb-doublewrite=0", "--innodb-log-file-size=16M", "--innodb-file-per-table=0", "--skip-ssl"),
)
# The settings of slurmdbd.conf that affect the accounts.
_SLURMDBD_KEYS = ("parameters", "defaultqos", "allownodefacct", "allresourcesabsolute", "trackwckey", "plugindir")
_USER_BY_ID_FROM = Release(24, 11)
_NAME = "trial"


class Caches(NamedTuple):
    before: AccountCache
    after: AccountCache


def copy_accounts(runner: Runner, folder: str, settings: Mapping[str, str], update: DatabaseUpdate) -> Caches:
    """`settings` are the accounting settings of slurm.conf. Raises NoRehearsalError if the copy cannot be made."""
    server, installer = (next(filter(runner.find, names), "") for names in (_SERVER, _INSTALLER))
    path = os.path.join(folder, "slurmdbd.conf")
    if not (server and installer and has_client(runner) and runner.find("slurmdbd") and os.access(path, os.R_OK)):
        raise NoRehearsalError("the controller lacks slurmdbd, a readable slurmdbd.conf or MariaDB's server")
    slurmdbd = read_plain_conf(path)
    with rehearsal_area(runner) as area, private_network(runner, area.isolation) as network:
        try:
            with _mariadb(area, network, installer, server) as copy:
                source = Database(runner, login_of(slurmdbd))
                copy.load(source.dump([name for name in source.tables() if not _NOT_COPIED.fullmatch(name)]))
                with _slurmdbd(area, network, slurmdbd, settings) as slurm:
                    before = _cache(area, network, settings)
                    slurm.update_database(update)
                    return Caches(before, _cache(area, network, settings) if update else before)
        except ClusterError as error:
            raise NoRehearsalError(f"a private copy of the database failed: {str(error).rstrip('. ')}") from error


@contextlib.contextmanager
def _mariadb(area: TrialArea, network: Runner, installer: str, server: str) -> Iterator[Database]:
    """The server asks for no password, because only the private network and a private folder lead to it."""
    folder = area.new_folder()
    options = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", *_SERVER_OPTIONS]
    network.run([installer, *options, "--skip-name-resolve"])
    argv = [server, *options, f"--socket={folder}/socket", f"--pid-file={folder}/pid", "--bind-address=127.0.0.1"]
    with _daemon(network, [*argv, "--skip-grant-tables", "--skip-name-resolve"], {}, "ready for connections"):
        login = Login("mysql", user="root", socket=f"{folder}/socket")
        Database(area.runner, login).query(f"CREATE DATABASE {_NAME}")
        yield Database(area.runner, login._replace(name=_NAME))


@contextlib.contextmanager
def _slurmdbd(
    area: TrialArea, network: Runner, site: Mapping[str, str], settings: Mapping[str, str]
) -> Iterator[SlurmClient]:
    folder = area.new_folder()
    own = area.own_settings(folder)
    conf = {key: value for key, value in site.items() if key in _SLURMDBD_KEYS}
    conf.update({key: own[key] for key in ("slurmuser", "authtype", "authinfo")}, pidfile=f"{folder}/pid")
    if (installed_release(area.runner, "slurmctld") or _USER_BY_ID_FROM) < _USER_BY_ID_FROM:
        conf["slurmuser"] = pwd.getpwuid(NOBODY_ID).pw_name
    conf.update(dbdhost="localhost", dbdaddr="127.0.0.1", storagetype="accounting_storage/mysql")
    conf.update(storagehost="127.0.0.1", storageuser="root", storageloc=_NAME)
    client = settings_text({**settings, **own, **_connection(area)})
    area.write(folder, {"slurmdbd.conf": settings_text(conf), "slurm.conf": client})
    with _daemon(network, ["slurmdbd", "-D"], {"SLURM_CONF": f"{folder}/slurm.conf"}, "slurmdbd version"):
        yield SlurmClient(network).using(f"{folder}/slurm.conf")


def _cache(area: TrialArea, network: Runner, settings: Mapping[str, str]) -> AccountCache:
    """A slurmctld without jobs reads the database. It also adds new TRES to it, as the real one will."""
    controller = TrialController(area, area.new_folder(), network)
    text = "NodeName=trial\nPartitionName=trial\n"
    controller.write({"slurm.conf": text}, Edits({**settings, **_connection(area)}))
    with controller.running("-i"):
        if not controller.answers():
            raise CommandError(f"slurmctld says: {cause_of_failure(controller.log)}")
        # slurmctld saves all its state after a partition is deleted.
        controller.slurm.runner.run(["scontrol", "delete", "PartitionName=trial"])
        return controller.wait_for(lambda: read_cache(controller.state_dir))


def _connection(area: TrialArea) -> Mapping[str, str]:
    return {"accountingstoragehost": "127.0.0.1", "accountingstoragepass": area.munge_socket}


@contextlib.contextmanager
def _daemon(network: Runner, argv: Sequence[str], env: Mapping[str, str], ready: str) -> Iterator[None]:
    with network.watch(limited(network, argv), env) as lines:
        log = []
        for line in lines:
            log.append(line)
            # slurmdbd would try again for ever.
            if ready in line or "Trying again" in line:
                break
        if not log or ready not in log[-1]:
            raise CommandError(f"{os.path.basename(argv[0])} says: {cause_of_failure(log)}")
        threading.Thread(target=_discard, args=(lines,), daemon=True).start()
        yield


def _discard(lines: Iterator[str]) -> None:
    """A daemon blocks if nobody reads its output. The pipe is closed during the read at the end."""
    with contextlib.suppress(ValueError):
        collections.deque(lines, maxlen=0)
