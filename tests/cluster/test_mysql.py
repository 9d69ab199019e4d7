"""Backup and restore with MySQL's own server and client, from conda-forge. The server has GTIDs and a binary log."""

import shutil

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.pythons import from_conda_forge
from tests.support.run import play

SOCKET = "--socket=/tmp/mysql.sock"
SERVER = ("--no-defaults", "--user=root", "--datadir=/var/lib/mysql-data", SOCKET, "--innodb-redo-log-capacity=16M")
GTIDS = ("--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--log-bin-trust-function-creators=ON")
GRANT = """
CREATE DATABASE slurm_acct_db; CREATE USER slurm IDENTIFIED BY 'secret'; GRANT ALL ON slurm_acct_db.* TO slurm
"""


@on_one_release
@pytest.mark.suite("test-all")
def test_dump_of_a_server_with_gtids_is_restored_with_slurmdbds_login(release, tmp_path):
    if not shutil.which("micromamba"):
        pytest.skip("MySQL comes from conda-forge, which needs micromamba")
    prefix = from_conda_forge("mysql", "mysql-server", "mysql-client")
    with Hosts(release, ["ctl1", "n1"], preinstalled=True) as hosts:
        shutil.copytree(prefix, hosts.root("ctl1") / prefix.relative_to("/"), symlinks=True)
        clients = f"rm /usr/bin/mariadb* /usr/bin/mysql*; ln -s {prefix}/bin/mysql {prefix}/bin/mysqldump /usr/bin"
        hosts.run("ctl1", "sh", "-ec", f"{clients}; rm -r /etc/mysql")
        hosts.run("ctl1", prefix / "bin/mysqld", *SERVER, "--initialize-insecure")
        hosts.run("ctl1", "systemd-run", prefix / "bin/mysqld", *SERVER, *GTIDS)
        wait_until(lambda: hosts.attempt("ctl1", "mysql", SOCKET, "-e", GRANT).returncode == 0, "MySQL")
        site = Site(
            hosts,
            {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1"]},
            slurmdbd_config={"StorageHost": "ctl1"},
            slurmdbd_password="secret",
            backup_dir=str(tmp_path),
            restore_confirm="lab",
        )
        site.run()
        site.slurm("sacctmgr", "-i", "add", "account", "saved")
        play("backup.yml", site.inventory())
        site.slurm("sacctmgr", "-i", "add", "account", "later")
        assert "GTID_PURGED" in site.slurm("mysqldump", SOCKET, "slurm_acct_db")

        play("restore.yml", site.inventory())
        assert site.slurm("sacctmgr", "-nP", "show", "account", "format=Account").split() == ["root", "saved"]
        job = site.submit(script="true")
        wait_until(lambda: site.slurm("sacct", "-XnP", "-j", job, "-o", "State") == "COMPLETED", "the job's record")
