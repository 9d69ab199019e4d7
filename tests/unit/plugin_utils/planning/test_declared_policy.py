"""What the inventory declares takes effect, or the run refuses and says what is missing."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.support.planning import declared, lines, planned

NODES = {"n1": declared(memory_mb=128000), "n2": declared(memory_mb=128000)}
BUDGET = {
    "slurm_accounts": [{"name": "a", "budget": 100}],
    "slurm_rates": {"cpu_hour": 1},
    "slurm_enforce_limits": True,
}


def with_database(**variables):
    return planned(NODES, {"slurm_database": ["head"]}, **variables)


def test_small_node_in_its_own_partition_leaves_the_default_memory_of_the_others():
    partitions = [{"name": "main", "Nodes": "n[1-2]"}, {"name": "small", "Nodes": "s1"}]
    partitions += [
        {"name": "capped", "Nodes": "n1", "MaxMemPerCPU": 4000},
        {"name": "own", "Nodes": "n1", "DefMemPerNode": 9},
    ]
    plan = planned({**NODES, "s1": declared(memory_mb=6316)}, slurm_partitions=partitions)
    assert lines(plan, ("DefMem", "Partition")) == [
        "DefMemPerCPU=375",
        "PartitionName=main Nodes=n[1-2] DefMemPerCPU=7600",
        "PartitionName=small Nodes=s1",
        "PartitionName=capped Nodes=n1 MaxMemPerCPU=4000 DefMemPerCPU=4000",
        "PartitionName=own Nodes=n1 DefMemPerNode=9",
    ]


def test_default_memory_of_the_site_holds_for_every_partition():
    plan = planned(NODES, slurm_config={"DefMemPerCPU": 1000})
    assert lines(plan, ("DefMem", "Partition")) == ["DefMemPerCPU=1000", "PartitionName=main Nodes=ALL Default=YES"]


@pytest.mark.parametrize(
    ("variables", "weights"),
    [
        ({"slurm_accounts": [{"name": "a", "users": ["ann"]}]}, []),
        ({"slurm_accounts": [{"name": "a", "fairshare": 5}]}, ["Age=1000", "Fairshare=10000"]),
        ({"slurm_accounts": [{"name": "a", "users": [{"name": "u", "priority": 5}]}]}, ["Age=1000", "Assoc=10000"]),
        ({"slurm_qos": [{"name": "q", "priority": 5}]}, ["Age=1000", "QOS=10000"]),
        ({"slurm_qos": [{"name": "q", "priority": 5}], "slurm_config": {"PriorityWeightQOS": 0}}, ["QOS=0"]),
        (
            {"slurm_qos": [{"name": "q", "priority": 5}], "slurm_config": {"PriorityWeightJobSize": 7}},
            ["JobSize=7", "QOS=10000"],
        ),
    ],
)
def test_shares_and_priorities_get_a_weight(variables, weights):
    assert lines(with_database(**variables), "PriorityWeight") == [f"PriorityWeight{weight}" for weight in weights]


@pytest.mark.parametrize(
    ("variables", "missing", "fix"),
    [
        (
            {"slurm_accounts": [{"name": "a", "max_jobs": 5}]},
            "Set slurm_enforce_limits",
            {"slurm_enforce_limits": True},
        ),
        ({"slurm_qos": [{"name": "q", "max_wall": "1-0"}]}, 'limits of the QOS "q"', {"slurm_enforce_limits": False}),
        (
            BUDGET,
            "Give the partition a DefaultTime",
            {"slurm_partitions": [{"name": "p", "Nodes": "ALL", "DefaultTime": "60"}]},
        ),
        (BUDGET, "In the partition main", {"slurm_partitions": [{"name": "p", "Nodes": "ALL", "MaxTime": "1-0"}]}),
        (
            {"slurm_accounts": [{"name": "a", "fairshare": 5}], "slurm_config": {"PriorityType": "priority/basic"}},
            "does nothing with PriorityType=priority/basic",
            {"slurm_config": {}},
        ),
    ],
)
def test_declaration_that_would_do_nothing_is_refused(variables, missing, fix):
    with pytest.raises(InputError, match=missing):
        with_database(**variables)
    assert with_database(**{**variables, **fix})
