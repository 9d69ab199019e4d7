"""A report of constructed nodes and jobs, made without Ansible."""

import json

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm import jobs, nodes, partitions
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts.reading import ClusterState
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts.size import pack
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.facts.summary import summarise
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Settings
from ansible_collections.hpcops.cluster.plugins.plugin_utils._report import document, files
from tests.support.captures import job_line

NOW = 1_750_000_000
OPTIONS = files.Options("out", ["html", "txt", "json", "csv", "prom"], "T", None, True, 0, False, 0)


def partition_line(name, hostlist="(null)", count=0, max_time="UNLIMITED"):
    return (
        f"PartitionName={name} Default=NO Hidden=NO MaxTime={max_time} Nodes={hostlist} State=UP TotalNodes={count}\n"
    )


def facts(node_text=None, job_fields=(), partition_text="No partitions in the system", settings="", **more):
    """`more` are fields of ClusterState."""
    state = ClusterState(
        Settings(f"SLURM_VERSION = 24.11.5\nClusterName = lab\n{settings}"),
        NOW,
        node_text and nodes.parse_nodes(node_text),
        partitions.parse_partitions(partition_text),
        jobs.parse_jobs("".join(job_line("@m@", **fields) for fields in job_fields), "@m@"),
        {},
        [],
    )
    return summarise(state._replace(**more), 3, None)


def report(slurm, accounts=(), moab=None, **parts):
    """`parts` are what the role reads besides the facts: usage, budgets, counters and last."""
    read = {"ansible_facts": {"slurm": slurm}, "packed": pack(json.dumps(slurm)), "parts": parts}
    variables = {"__report_facts": read, "__report_moab": moab}
    return document.build(["head"], {"head": variables}, NOW, accounts)


def rendered(built, **options):
    return files.render(built, OPTIONS._replace(**options))


def budget(account, remaining="5.00", runs_out=None, **more):
    amounts = dict.fromkeys(("amount", "spendable", "spent", "daily_spend"), "10.00")
    state = {"resets": None, "enforced": True, "problems": [], "notes": []}
    return (
        {"account": account, "currency": "EUR", "remaining": remaining, "runs_out": runs_out} | amounts | state | more
    )
