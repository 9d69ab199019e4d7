"""slurmdbd's login without a password, on real MariaDB.

MariaDB's manual, "Authentication Plugin - Unix Socket": before 10.4.3 the plugin is a library that is not loaded until
INSTALL SONAME 'auth_socket'. Debian's server has it built in, so ed25519, which is such a library, stands in for it.
"""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.mariadb import create_database
from tests.cluster.harness.daemons import MARIADBD
from tests.cluster.harness.roots import slurm_root
from tests.cluster.harness.sandbox import Sandbox, wait_until

LOGIN_OF_SLURM = "SELECT plugin FROM mysql.user WHERE user='slurm'"


class Server:
    """Also a runner, which swaps each name in `renamed` for its value."""

    def __init__(self, sandbox):
        self.sandbox, self.renamed = sandbox, {}

    def start(self, *options):
        self.sandbox.run("install", "-d", "-o", "mysql", "/run/mysqld")
        self.pid = self.sandbox.spawn("mariadb", *MARIADBD, *options)
        wait_until(lambda: self.sandbox.attempt("mariadb-admin", "ping").returncode == 0, "MariaDB to start")

    def stop(self):
        self.sandbox.run("mariadb-admin", "shutdown")
        wait_until(lambda: not self.sandbox.is_running(self.pid), "MariaDB to end")

    def sql(self, text, user="root"):
        return self.sandbox.run("mariadb", "-N", f"--user={user}", "-e", text, user=user).strip()

    def find(self, command):
        return command

    def run(self, argv, stdin):
        for name, other in self.renamed.items():
            stdin = stdin.replace(name, other)
        return self.sandbox.run(*argv, stdin=stdin)


@pytest.fixture
def server(release):
    with Sandbox(slurm_root(release)) as sandbox:
        yield Server(sandbox)


def test_unix_user_gets_in_where_the_plugin_is_built_in(server):
    server.start()
    create_database(server, "acct", "slurm", None)
    assert server.sql("USE acct; SELECT CURRENT_USER()", user="slurm") == "slurm@localhost"


def test_plugin_that_is_not_loaded_is_installed_for_good(server):
    server.start()
    with pytest.raises(RuntimeError, match="is not loaded"):
        server.sql("CREATE USER other IDENTIFIED VIA ed25519")
    server.renamed = {"unix_socket": "ed25519", "auth_socket": "auth_ed25519"}
    create_database(server, "acct", "slurm", None)
    server.stop()
    server.start()
    assert server.sql(LOGIN_OF_SLURM) == "ed25519"
    assert server.sql("SELECT plugin_status FROM information_schema.plugins WHERE plugin_name='ed25519'") == "ACTIVE"


def test_plugin_that_is_turned_off_is_named_and_a_password_is_the_way_out(server):
    server.start()
    server.sql("ALTER USER root@localhost IDENTIFIED BY ''")
    server.stop()
    server.start("--disable-unix-socket")
    with pytest.raises(InputError, match="set slurmdbd_password"):
        create_database(server, "acct", "slurm", None)
    assert server.sql("SHOW DATABASES LIKE 'acct'") == ""
    create_database(server, "acct", "slurm", "secret")
    assert server.sql(LOGIN_OF_SLURM) == "mysql_native_password"
