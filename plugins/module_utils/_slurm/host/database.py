"""Connects to the accounting database with slurmdbd's settings."""

import contextlib
import os
import re
import tempfile
from typing import Dict, Iterable, Iterator, List, Mapping, NamedTuple, Sequence

from ..._errors import CommandError, CommandMissingError, InputError
from ..._runner import Runner
from ..conf.lines import read_plain_conf

_CLIENT, _DUMP = ("mariadb", "mysql"), ("mariadb-dump", "mysqldump")
_PARAMETERS = ("ssl_ca", "ssl_capath", "ssl_cert", "ssl_key", "ssl_cipher", "socket")
# Slurm's defaults for the keys that say where the accounting history is.
_ADDRESS_DEFAULTS = {"storagehost": "localhost", "storageport": "3306", "storageloc": "slurm_acct_db"}
_SOCKET_PREFIX = "unix:"
# The names of the tables that a restore has loaded or replaced end in these. They are not part of the database.
LOADED, REPLACED = "$new", "$old"


class Login(NamedTuple):
    name: str  # the database name
    host: str = "localhost"
    port: str = ""
    user: str = ""  # empty for the Unix user
    password: str = ""
    socket: str = ""
    tls: Mapping[str, str] = {}  # the client's options, such as ssl-ca
    password_script: str = ""
    script_user: str = ""

    @property
    def is_local(self) -> bool:
        return self.host == "localhost"

    @property
    def is_ours(self) -> bool:
        """Whether this is the MariaDB that site.yml installs and starts."""
        return self.is_local and not self.socket


def address_of(settings: Mapping[str, str]) -> Dict[str, str]:
    return {key: settings.get(key, default) for key, default in _ADDRESS_DEFAULTS.items()}


def read_login(config_dir: str) -> Login:
    path = os.path.join(config_dir, "slurmdbd.conf")
    if not os.path.exists(path):
        raise InputError(f"{path} does not exist. Put the host that runs slurmdbd in slurm_database.")
    return login_of(read_plain_conf(path))


def login_of(settings: Mapping[str, str]) -> Login:
    """`settings` is slurmdbd.conf. If slurmdbd authenticates as its Unix user, root logs in as root."""
    words = (word.strip().partition("=") for word in settings.get("storageparameters", "").split(","))
    options = {key.lower().replace("_", "-"): value for key, _, value in words if key.lower() in _PARAMETERS}
    host, password = settings.get("storagehost", "localhost"), settings.get("storagepass", "")
    script, slurm_user = settings.get("storagepassscript", ""), settings.get("slurmuser", "root")
    name, socket = settings.get("storageloc", "slurm_acct_db"), options.pop("socket", "")
    if host.lower().startswith(_SOCKET_PREFIX):
        host, socket = "localhost", host[len(_SOCKET_PREFIX) :]
    user = settings.get("storageuser", slurm_user) if password or script or host != "localhost" else ""
    return Login(name, host, settings.get("storageport", ""), user, password, socket, options, script, slurm_user)


def has_client(runner: Runner) -> bool:
    return all(any(map(runner.find, names)) for names in (_CLIENT, _DUMP))


class Database:
    """The runner's timeout must cover a complete dump or load."""

    def __init__(self, runner: Runner, login: Login) -> None:
        self._runner, self.login = runner, login

    def as_root(self) -> "Database":
        """Works only on the local server, where root logs in through the socket."""
        return Database(self._runner, self.login._replace(user="", password="", password_script=""))

    def query(self, sql: str) -> List[List[str]]:
        with self._command(_CLIENT, "--batch", "--skip-column-names") as argv:
            return [line.split("\t") for line in self._runner.run(argv, sql).split("\n")[:-1]]

    def tables(self) -> List[str]:
        return [name for name in self.all_tables() if not name.endswith((LOADED, REPLACED))]

    def all_tables(self) -> List[str]:
        return [row[0] for row in self.query("SHOW FULL TABLES") if row[1:] == ["BASE TABLE"]]

    def client_hosts(self) -> List[str]:
        """Return the hosts from which this login is connected to the database, including this host."""
        rows = self.query(
            "SELECT host FROM information_schema.processlist "
            "WHERE db = DATABASE() AND user = SUBSTRING_INDEX(CURRENT_USER(), '@', 1)"
        )
        return sorted({re.sub(r":\d+$", "", host) for (host,) in rows})

    def size(self) -> int:
        """Return the server's estimate of the size of the rows."""
        return self._sum("data_length")

    def size_on_disk(self) -> int:
        return self._sum("data_length + index_length")

    def dump(self, tables: Sequence[str] = ()) -> Iterator[bytes]:
        """Dump in one transaction. Stored procedures are left out, because slurmdbd creates them at each start."""
        aside = [] if tables else [name for name in self.all_tables() if name.endswith((LOADED, REPLACED))]
        options = [f"--ignore-table={self.login.name}.{name}" for name in aside]
        with self._command(
            _DUMP, "--single-transaction", "--quick", "--no-tablespaces", "--hex-blob", *options
        ) as argv:
            yield from self._runner.stream([*argv, *tables])

    def load(self, chunks: Iterable[bytes]) -> None:
        """To replace existing tables, use `table_swap`."""
        # Binary mode disables the client's own commands, such as `system`.
        with self._command(_CLIENT, "--batch", "--binary-mode") as argv:
            self._runner.feed(argv, chunks)

    def _sum(self, columns: str) -> int:
        sql = f"SELECT COALESCE(SUM({columns}), 0) FROM information_schema.tables WHERE table_schema = DATABASE()"
        return int(self.query(sql)[0][0])

    @contextlib.contextmanager
    def _command(self, names: Sequence[str], *options: str) -> Iterator[List[str]]:
        program = next(filter(self._runner.find, names), None)
        if not program:
            raise CommandMissingError(f"The command {names[0]} is not installed here. Install MariaDB's client.")
        # The file is unnamed, so that a killed process does not leave the password on disk.
        with tempfile.TemporaryFile() as file:
            file.write(self._option_file().encode("utf-8", "surrogateescape"))
            file.flush()
            # As root, the machine's own option files may hold root's password.
            kind = "defaults-file" if self.login.user or self.login.socket else "defaults-extra-file"
            try:
                yield [program, f"--{kind}=/proc/{os.getpid()}/fd/{file.fileno()}", *options, "--", self.login.name]
            except CommandError as error:
                # The client prints the failed statement, which may contain a user's job script.
                message = re.sub(r"(?s)(?<=status \d: ).*(?=^ERROR \d+)", "", str(error), flags=re.MULTILINE)
                if re.search(r"(?i)error:? 200[235]\b", message):
                    message += " Start the database server, or correct its address in slurmdbd.conf."
                raise type(error)(f"The database {self.login.name} on {self.login.host}: {message}") from error

    def _option_file(self) -> str:
        login = self.login
        options = {
            **{key: getattr(login, key) for key in ("host", "port", "user", "socket")},
            "password": self._token() if login.password_script else login.password,
            **login.tls,
            "default-character-set": "utf8mb4",
            "max-allowed-packet": "1G",
            # Like slurmdbd, verify no certificate without SSL_CA. MariaDB's client verifies by default from 11.4.
            "loose-ssl-verify-server-cert": "" if "ssl-ca" in login.tls or "ssl-capath" in login.tls else "0",
        }
        escaped = {key: value.replace("\\", "\\\\").replace('"', '\\"') for key, value in options.items() if value}
        client = "".join(f'{key}="{value}"\n' for key, value in escaped.items())
        # With GTIDs, MySQL's dump would need a privilege that slurmdbd's login lacks.
        return f"[client]\n{client}[mysqldump]\nloose-set-gtid-purged=OFF\n"

    def _token(self) -> str:
        """Run StoragePassScript as slurmdbd does. A token may expire, so each command gets a new one."""
        login = self.login
        env = {
            "SLURM_STORAGE_HOSTNAME": login.host,
            "SLURM_STORAGE_PORT": login.port or _ADDRESS_DEFAULTS["storageport"],
            "SLURM_STORAGE_USER": login.user,
        }
        as_user = [] if os.geteuid() else ["runuser", "-u", login.script_user, "--"]
        result = self._runner.attempt([*as_user, login.password_script], env=env)
        token = result.stdout.partition("TOKEN=")[2].strip()
        if result.rc or not token:
            # The output may hold the token, so it is not shown.
            raise CommandError(
                f"StoragePassScript {login.password_script} gave no token, and its exit status was {result.rc}. "
                f"Run it as {login.script_user} to see why."
            )
        return token
