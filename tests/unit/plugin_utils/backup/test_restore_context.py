import dataclasses

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.found import Found
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.history import Since
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.node import NodeFound
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.backup.replacing import next_id
from ansible_collections.hpcops.cluster.plugins.plugin_utils._backup import since, variables
from ansible_collections.hpcops.cluster.plugins.plugin_utils._backup.context import PARTS, RestoreContext
from ansible_collections.hpcops.cluster.plugins.plugin_utils._backup.refusals import refusals
from tests.support.backups import released_manifest

RELEASES = {"slurmctld": "24.11", "slurmdbd": "24.11"}
SERVER = Found("/etc/slurm", "lab", True, RELEASES, [], {}, {}, clusters=["lab"])
NODE = NodeFound([1], [1], "24.11", None)


def context(server=SERVER, node=NODE, **changes):
    manifest = released_manifest()
    usual = RestoreContext(
        "lab-1", manifest, PARTS, [], ["ctl1"], ["ctl1"], manifest.time, {"ctl1": server}, {"n1": node}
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
        (context(node=NODE._replace(running=[1, 2, 9])), "since the backup: 2 on n1, 9 on n1."),
        (context(databases=[]), "no host is in slurm_database"),
    ],
)
def test_refusals(refused, message):
    (said,) = refusals(refused)
    assert message in said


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


def test_variables_as_people_type_them(monkeypatch):
    for typed in ("State, database", ["state", "database"], "state database"):
        assert variables.read_words({"restore_parts": typed}, "restore_parts", PARTS) == ["state", "database"]
    with pytest.raises(ClusterError, match="restore_parts has 'db'"):
        variables.read_words({"restore_parts": "db"}, "restore_parts", PARTS)
    groups = {"slurm_controller": ["ctl1"], "all": ["ctl1"]}
    with pytest.raises(ClusterError, match="backup_host is vault, which is not in the inventory"):
        variables.read_place({"backup_dir": "/b", "backup_host": "vault"}, groups)
    monkeypatch.setenv("AWX_HOST", "https://awx.example.org")
    with pytest.raises(ClusterError, match="An AWX job's own disk vanishes"):
        variables.read_place({"backup_dir": "~/hpcops-backups"}, groups)
