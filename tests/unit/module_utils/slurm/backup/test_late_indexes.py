"""tests/cluster/test_restore_safety.py shows that a real server ends with the same tables."""

import gzip
from types import SimpleNamespace

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup import space
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.database import Login
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.late_indexes import with_late_indexes
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.table_swap import renamed_statements
from tests.support.paths import FIXTURES

GIB = 1 << 30
JOBS = (
    b"CREATE TABLE `lab_job_table` (\n  `a` int,\n  `b` int,\n  UNIQUE KEY `u` (`a`),\n  KEY `k` (`a`,`b`)\n);\n"
    b"INSERT INTO `lab_job_table` VALUES\n(1,2);\n"
)


def rewritten(dump):
    return b"".join(with_late_indexes(dump.splitlines(keepends=True)))


def test_unique_key_stays_and_the_others_come_after_the_rows():
    assert rewritten(JOBS) == (
        b"CREATE TABLE `lab_job_table` (\n  `a` int,\n  `b` int,\n  UNIQUE KEY `u` (`a`)\n);\n"
        b"INSERT INTO `lab_job_table` VALUES\n(1,2);\nALTER TABLE `lab_job_table` ADD KEY `k` (`a`,`b`);\n"
    )


@pytest.mark.parametrize(
    "dump",
    [
        JOBS.replace(b"lab_job_table", b"lab_job_env_table"),
        JOBS.replace(b"\n);", b",\n  CONSTRAINT `c` FOREIGN KEY (`a`) REFERENCES `own` (`a`)\n);"),
        JOBS.replace(b"(`a`,`b`)", b"(`a`,`b`) COMMENT 'own'"),
    ],
    ids=["another table", "foreign key", "index with options"],
)
def test_other_definitions_stay_as_they_are(dump):
    assert rewritten(dump) == dump


def test_all_plain_indexes_of_slurmdbds_job_table_come_last():
    (path,) = FIXTURES.glob("formats/backups-1/*/database.sql.gz.0000")
    with gzip.open(path) as dump:
        statements = list(with_late_indexes(renamed_statements(dump, [])))
    is_addition = [line.startswith(b"ALTER TABLE `lab_job_$$new` ADD KEY") for line in statements]
    assert is_addition[-16:] == [False] + [True] * 15


@pytest.mark.parametrize(
    ("host", "temporary", "expected"),
    [
        ("localhost", "/large", True),
        ("localhost", "/small", False),
        ("localhost", "/large:/small", False),
        ("localhost", "/data/tmp", False),
        ("db", "/large", False),
    ],
)
def test_indexes_come_last_only_where_the_server_has_room(monkeypatch, host, temporary, expected):
    """The data's disk has room for the 8 GiB of tables, and for little more."""
    disks = {"/large": ("a", 3), "/small": ("b", 1), "/data": ("c", 9), "/data/tmp": ("c", 9)}
    monkeypatch.setattr(space, "disk_of", lambda path: space.Disk(path, disks[path][0], disks[path][1] * GIB))
    database = SimpleNamespace(login=Login("acct", host), query=lambda _: [["/data", temporary]])
    assert space.has_room_to_sort(database, 8 * GIB) is expected
