import dataclasses
import os

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.found import Found
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.history import Since
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.node import NodeFound
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.origin import Origin
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.rehearsing import Outlook
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.replacing import next_id
from ansible_collections.hpcops.cluster.plugins.plugin_utils._backup import since, variables
from ansible_collections.hpcops.cluster.plugins.plugin_utils._backup.context import PARTS, RestoreContext
from ansible_collections.hpcops.cluster.plugins.plugin_utils._backup.refusals import job_refusals, refusals
from tests.support.backups import released_manifest

RELEASES = {"slurmctld": "24.11", "slurmdbd": "24.11"}
SERVER = Found("/etc/slurm", "lab", True, RELEASES, [], {}, {}, clusters=["lab"], names=["ctl1"])
SPARE = SERVER._replace(cluster="", names=["spare"], is_bare=True)
LOCAL = {"storagehost": "localhost", "storageport": "3306", "storageloc": "slurm_acct_db"}
REMOTE = {**LOCAL, "storagehost": "sql"}
ORIGIN = Origin("id", ["ctl1"], ["ctl1"], LOCAL, "key")
NODE = NodeFound([1], [1], "24.11", None)


def context(server=SERVER, node=NODE, **changes):
    manifest = released_manifest()
    usual = RestoreContext(
        "lab-1", manifest, PARTS, [], ["ctl1"], ["ctl1"], manifest.time, {"ctl1": server}, {"n1": node}, origin=ORIGIN
    )
    return dataclasses.replace(usual, **changes)


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        (context(SERVER._replace(cluster="other")), "its slurm.conf is of the cluster other"),
        (
            context(SERVER._replace(releases={"slurmctld": "26.05"})),
            "it has slurmctld 26.05, and the backup is of 24.11",
        ),
        (context(SERVER._replace(releases={"slurmdbd": "22.05"})), "it has slurmdbd 22.05"),
        (context(SERVER._replace(config_dir="/opt/etc")), "the backup's is /etc/slurm"),
        (context(SERVER._replace(clusters=["lab", "physics"])), "The database also serves physics"),
        (context(SERVER._replace(cluster=""), parts=["state"]), "Add configuration to restore_parts"),
        (context(SERVER._replace(unfinished=["database"]), parts=["state"]), "a restore of database is unfinished"),
        (context(node=NODE._replace(release="26.05")), "n1: it runs slurmd 26.05"),
        (context(SERVER._replace(database=REMOTE)), "its slurmdbd.conf names the database slurm_acct_db on sql"),
        (
            context(SERVER._replace(database=LOCAL, declared_database=REMOTE)),
            "the inventory names slurm_acct_db on sql",
        ),
        (context(origin=ORIGIN._replace(database=REMOTE)), "the backup's slurmdbd.conf names the database"),
        (context(origin=ORIGIN._replace(controllers=["old"])), "is for the controller old, not ctl1"),
        (context(origin=ORIGIN._replace(slurmdbd_hosts=["old"])), "are for a slurmdbd on old"),
        (context(SERVER._replace(names=["stage"], cluster_id="2"), parts=["state"]), "another cluster with this name"),
        (context(SPARE._replace(declared_database=REMOTE)), "A drill uses a database on its own host"),
        (context(SPARE._replace(key_digest="key")), "ctl1 has the cluster's munge key"),
        (context(SPARE, parts=["configuration"]), "A drill restores all parts"),
        (context(databases=["dbd"], servers={"ctl1": SPARE, "dbd": SERVER}), "dbd has the files of a cluster"),
        (context(databases=[]), "no host is in slurm_database"),
    ],
)
def test_refusals(refused, message):
    (said,) = refusals(refused)
    assert message in said


def test_jobs_that_the_backup_lacks_are_refused_until_they_are_allowed():
    busy = NODE._replace(running=[1, 2, 9])
    assert "since the backup: 2 on n1, 9 on n1." in job_refusals(context(node=busy), Outlook())[0]
    assert job_refusals(context(node=busy, allow=["jobs"]), Outlook()) == []
    assert job_refusals(context(node=busy, parts=["configuration"]), Outlook()) == []


def test_database_that_the_inventory_names_is_no_reason():
    moved = ORIGIN._replace(database=REMOTE)
    assert refusals(context(SERVER._replace(database=REMOTE, declared_database={"storagehost": "sql"}))) == []
    assert refusals(context(SERVER._replace(database={**LOCAL, "storageloc": "acct"}), origin=moved)) == []
    assert refusals(context(SERVER._replace(declared_database={"storagehost": "localhost"}), origin=moved)) == []
    assert refusals(context(SPARE, origin=moved)) == []


def test_what_is_allowed_or_not_restored_is_no_reason():
    shared, busy = SERVER._replace(clusters=["lab", "physics"]), NODE._replace(running=[9])
    assert refusals(context(shared, busy, allow=["jobs", "other_clusters"])) == []
    assert refusals(context(shared, busy, parts=["configuration"])) == []


def test_ids_go_on_past_the_backup_the_state_the_database_and_the_nodes():
    known = [
        context(),
        context(SERVER._replace(next_job_id=50)),
        context(SERVER._replace(since=Since(0, 60, 0, []))),
        context(node=NODE._replace(known=[(3 << 26) + 70])),
    ]
    assert list(map(since.highest_known_id, known)) == [2, 49, 60, 70]
    busy = released_manifest()._replace(busiest_day=100_000)
    assert since.gap(context(manifest=busy, now=busy.time + 36 * 3600)) == 410_000
    assert next_id(70, 10, {}) == 81
    assert next_id(70, 10, {"firstjobid": "500"}) == 500
    assert next_id(995, 10, {"firstjobid": "100", "maxjobid": "1000"}) == 106


def test_variables_as_people_type_them():
    for typed in ("State, database", ["state", "database"], "state database"):
        assert variables.read_words({"restore_parts": typed}, "restore_parts", PARTS) == ["state", "database"]
    with pytest.raises(ClusterError, match="restore_parts has 'db'"):
        variables.read_words({"restore_parts": "db"}, "restore_parts", PARTS)
    groups = {"slurm_controller": ["ctl1"], "all": ["ctl1"]}
    with pytest.raises(ClusterError, match="backup_host is vault, which is not in the inventory"):
        variables.read_place({"backup_dir": "/b", "backup_host": "vault"}, groups)


@pytest.mark.parametrize("name", ["AWX_HOST", "AWX_ISOLATED_DATA_DIR"])
def test_folder_that_vanishes_with_an_execution_environment_is_refused(monkeypatch, name):
    monkeypatch.setenv(name, "/runner/artifacts/1")
    monkeypatch.setattr(os.path, "ismount", lambda path: str(path) in ("/", "/runner", "/mnt/backups"))
    for folder in ("~/hpcops-backups", "/srv/backups", "/runner/project/backups"):
        with pytest.raises(ClusterError, match="vanishes with this run"):
            variables.read_place({"backup_dir": folder}, {"all": []})
    assert variables.read_place({"backup_dir": "/mnt/backups/lab"}, {"all": []}).folder == "/mnt/backups/lab"
