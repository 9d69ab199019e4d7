import os
import struct
import subprocess
import threading
import time

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import CommandError
from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Runner
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup import files, kept, state
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.database import Database, login_of
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.running_jobs import jobs_here
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.table_swap import renamed_statements


def write(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def read(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def copied(source, folder):
    (folder / "copy").mkdir(parents=True)
    state.unpack_state(str(folder), state.pack_state(str(folder), "s", str(source)), str(folder / "copy"))
    return read(folder / "copy")


def test_only_slurms_part_of_the_state_folder_is_copied_and_cleared(tmp_path):
    own = {"job_state": "new", "hash.7/job.7/script": "#!/bin/sh", "crontab/crontab.1000": "@daily true"}
    passing = {"job_state.old": "old", "node_state.old": "nodes", "node_state.new": "no", "heartbeat": "1"}
    source = write(tmp_path / "spool", {**own, **passing, "cron/root": "x"})
    # A folder that root owns, such as /var/spool, is shared with other programs.
    others = {"cron/root": "x"} if os.geteuid() else {}
    assert copied(source, tmp_path / "out") == {**own, **others, "node_state": "nodes"}
    state.clear_state(str(source))
    assert read(source) == {"cron/root": "x"}


def test_state_that_is_being_saved_is_copied_whole_with_its_script(tmp_path):
    source, done = write(tmp_path / "state", {"job_state": "0 " * 1000, "hash.0/job.0/script": ""}), threading.Event()

    def save_as_slurmctld_does():
        for job in range(1, 300):
            write(source, {f"hash.{job % 10}/job.{job}/script": "", "job_state.new": f"{job} " * 1000})
            os.replace(source / "job_state", source / "job_state.old")
            os.replace(source / "job_state.new", source / "job_state")
            if done.wait(0.002):
                return

    saver = threading.Thread(target=save_as_slurmctld_does)
    saver.start()
    copies = [copied(source, tmp_path / str(number)) for number in range(8)]
    done.set()
    saver.join()
    for copy in copies:
        job = copy["job_state"].split()[0]
        assert (copy["job_state"], f"hash.{job[-1]}/job.{job}/script" in copy) == (f"{job} " * 1000, True)


def test_included_files_keys_and_links_are_saved_and_come_back(tmp_path):
    site = tmp_path / "site"
    conf = f"Include {site}/shared/nodes.conf\nAuthAltParameters=jwt_key={site}/keys/jwt\n"
    wanted = {"etc/slurm.conf": conf, "shared/nodes.conf": "NodeName=n1\n", "keys/jwt": "key"}
    write(site, {**wanted, "etc/.hpcops-lock.json": "", "etc/slurmdbd.conf": "secret", "shared/gres": "gpu"})
    (site / "etc/gres.conf").symlink_to("../shared/gres")
    (site / "etc/loop").symlink_to(".")
    (site / "keys/jwt").chmod(0o400)
    paths = files.configuration_paths(str(site / "etc"), "ctl1", "slurm.conf")
    packed = files.pack_files(str(tmp_path), "f", paths, files.is_not_slurmdbds)
    subprocess.run(["rm", "-rf", site], check=True)
    files.unpack_files(str(tmp_path), packed, paths, lambda _: True)
    assert read(site) == {**wanted, "etc/gres.conf": "gpu", "shared/gres": "gpu"}
    assert os.readlink(site / "etc/gres.conf") == "../shared/gres"
    assert (site / "keys/jwt").stat().st_mode & 0o777 == 0o400


def test_acl_comes_back(tmp_path):
    path = write(tmp_path / "etc", {"slurm.conf": ""}) / "slurm.conf"
    # Version 2 of the kernel's format: the owner, the user 1000, the group, the mask and others.
    entries = [(1, 6, -1), (2, 4, 1000), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    os.setxattr(path, "system.posix_acl_access", acl)
    packed = files.pack_files(str(tmp_path), "f", [str(path.parent)], lambda _: True)
    path.unlink()
    files.unpack_files(str(tmp_path), packed, [str(path.parent)], lambda _: True)
    assert os.getxattr(path, "system.posix_acl_access") == acl


def test_replaced_keys_are_removed_after_thirty_days(tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "KEPT", str(tmp_path))
    for days in (29, 31):
        write(tmp_path, {f"{days}/files/key": "secret"})
        os.utime(tmp_path / str(days), (0, time.time() - days * 86400))
    assert kept.remove_expired() == [str(tmp_path / "31")]
    assert read(tmp_path) == {"29/files/key": "secret"}


def client(folder, script):
    for name in ("mariadb", "mariadb-dump"):
        write(folder, {name: f"#!/bin/sh\n{script}\n"})
        (folder / name).chmod(0o755)
    settings = {"storagehost": "db", "storageuser": "slurm", "storagepass": "a\\b c", "storageparameters": "SSL_CA=/ca"}
    return Database(Runner(str(folder)), login_of(settings))


def test_password_is_in_neither_the_arguments_nor_the_environment(tmp_path):
    told, options = b"".join(client(tmp_path, 'echo "$@"; env; cat "${1#*=}"').dump()).decode().split("[client]")
    assert "b c" not in told
    assert {'password="a\\\\b c"', 'ssl-ca="/ca"', 'host="db"'} <= set(options.splitlines())


def test_login_through_a_socket_with_a_token(tmp_path):
    """slurmdbd.conf(5) of Slurm 26.05 gives these variables and this output."""
    script = write(tmp_path, {"token": '#!/bin/sh\necho "TOKEN=$SLURM_STORAGE_USER-$SLURM_STORAGE_PORT"\n'}) / "token"
    script.chmod(0o755)
    client(tmp_path, 'cat "${1#*=}"')
    settings = {"storagehost": "unix:/run/db.sock", "storageuser": "acct", "storagepassscript": str(script)}
    database = Database(Runner(str(tmp_path)), login_of(settings))
    options = set(b"".join(database.dump()).decode().splitlines())
    assert {'socket="/run/db.sock"', 'host="localhost"', 'user="acct"', 'password="acct-3306"'} <= options
    script.write_text("#!/bin/sh\necho TOKEN=hunter2; exit 3\n")
    with pytest.raises(CommandError, match="gave no token, and its exit status was 3") as failure:
        database.tables()
    assert "hunter2" not in str(failure.value)


def test_dump_touches_only_renamed_tables():
    dump = (
        b"/*M!999999\\- enable the sandbox mode */ \n-- MySQL dump\n/*!40101 SET NAMES utf8mb4 */;\n"
        b"SET @@SESSION.SQL_LOG_BIN= 0;\nSET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ 'a:1-5,\nb:1';\nUSE `other`;\n"
        b"DROP TABLE IF EXISTS `qos_table`;\nCREATE TABLE `qos_table` (\n  `id` int\n);\n"
        b"INSERT INTO `qos_table` VALUES\n(1,'INSERT INTO `qos_table`;'),\n(2,'');\n"
        b"DELIMITER ;;\nCREATE TRIGGER t AFTER INSERT ON `qos_table` FOR EACH ROW BEGIN\nDO 1;\n"
        b"INSERT INTO `audit` VALUES (1);\nEND ;;\nDELIMITER ;\nUNLOCK TABLES;\n"
    )
    definitions = []
    assert b"".join(renamed_statements(dump.splitlines(keepends=True), definitions)) == (
        b"/*!40101 SET NAMES utf8mb4 */;\nCREATE TABLE `qos_$$new` (\n  `id` int\n);\n"
        b"INSERT INTO `qos_$$new` VALUES\n(1,'INSERT INTO `qos_table`;'),\n(2,'');\nUNLOCK TABLES;\n"
    )
    assert b"".join(definitions) == dump[dump.index(b"DELIMITER") : dump.index(b"UNLOCK")]


def test_load_that_fails_early_gives_the_servers_error_without_the_statement(tmp_path):
    script = 'case "$*" in *binary*) printf "INSERT private\\nERROR 1114 (HY000): full\\n" >&2; exit 1; esac'
    with pytest.raises(CommandError, match=r"exit status 1: ERROR 1114 \(HY000\): full"):
        client(tmp_path, script).load([b"x" * (1 << 20)] * 4)


def test_server_that_is_down_is_named_as_the_cause(tmp_path):
    script = "echo 'ERROR 2002 (HY000): Cannot connect to local server through socket' >&2; exit 1"
    with pytest.raises(CommandError, match="Start the database server"):
        client(tmp_path, script).tables()


def test_job_whose_script_has_ended_is_not_running(tmp_path):
    processes = {
        10: (1, "slurmstepd: [7.batch]"),
        11: (10, "sh"),
        20: (1, "slurmstepd: [8.batch]"),
        21: (1, "slurmstepd: [8.extern]"),
        22: (21, "sleep"),
        30: (1, "slurmstepd: [9.extern]"),
        31: (30, "sleep"),
    }
    for pid, (parent, title) in processes.items():
        write(tmp_path, {f"{pid}/stat": f"{pid} (a) b) S {parent} 0", f"{pid}/cmdline": title})
    assert jobs_here(str(tmp_path)) == ([7, 9], [7, 8, 9])
