"""Reading a planned slurm.conf as the controller would. The expected values come from Slurm 24.11."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.config import (
    planned_config,
    planned_gpu_types,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.budget.guards import setting_problems
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.slurm_conf import read_slurm_conf
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import parse_release


def planned(text, release="24.11", path="slurm.conf"):
    return planned_config(read_slurm_conf(path, text), parse_release(release))


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("all", "associations,limits,qos,safe,wckeys"),
        ("safe", "associations,limits,safe"),
        ("2", "associations,limits"),
        ("1", "associations"),
    ],
)
def test_enforcement_includes_the_implied_values(written, shown):
    assert ",".join(planned(f"AccountingStorageEnforce={written}\n").enforce) == shown


@pytest.mark.parametrize(
    ("text", "release", "guards"),
    [
        ("", "24.11", ["enforcement", "decay"]),
        ("", "23.02", ["enforcement", "priority", "decay"]),
        ("AccountingStorageEnforce=Safe\nprioritydecayhalflife=0-0\n", "24.11", []),
        ("AccountingStorageEnforce=safe\nPriorityDecayHalfLife=0\nPriorityUsageResetPeriod=now\n", "24.11", ["decay"]),
    ],
)
def test_guards_apply_slurms_defaults_to_the_file(text, release, guards):
    assert [problem.guard for problem in setting_problems(planned(text, release))] == guards


def test_included_file_counts(tmp_path):
    (tmp_path / "own.conf").write_text("PriorityDecayHalfLife=0\n")
    assert planned("Include own.conf\n", path=str(tmp_path / "slurm.conf")).half_life == "0"


def test_partitions_are_the_planned_ones_with_their_gpus():
    text = """\
NodeName=g1 Gres=gpu:a100:4,shard:8
NodeName=g2 Gres=gpu:2
NodeName=c1
PartitionName=cpu Nodes=c1 MaxTime=UNLIMITED
PartitionName=DEFAULT DefaultTime=10
PartitionName=all Nodes=ALL QOS=Normal TRESBillingWeights="CPU=5"
"""
    assert [one[:4] for one in planned(text).partitions] == [
        ("cpu", None, None, False),
        ("all", "CPU=5", "normal", True),
    ]
    assert planned_gpu_types(read_slurm_conf("slurm.conf", text)) == {"cpu": set(), "all": {"a100", ""}}
