"""examples/parallelcluster, on real Slurm that is laid out as ParallelCluster does it, with a stand-in for AWS."""

import json

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.support.paths import ROOT
from tests.support.price_list import AWS_ENV, price_list, row
from tests.support.run import play, run_module, write_inventory

EXAMPLE = ROOT / "examples/parallelcluster"
FLEET = {
    "big-mem": {"r5-4x": {"CapacityType": "spot", "Instances": [{"InstanceType": "r5.4xlarge"}]}},
    "batch": {"m4": {"CapacityType": "on-demand", "Instances": [{"InstanceType": "m4.2xlarge"}]}},
}
# Slurm has 8 CPUs for each node, so the r5.4xlarge runs without multithreading.
NODES = {"big-mem-dy-r5-4x-1": None, "batch-st-m4-1": None}
ROWS = [row("r5.4xlarge", "1.128", 16), row("m4.2xlarge", "0.444", 8), row("m4.2xlarge", "0.4", 8, "us-east-1")]
BATCH, BIG_MEM = "PartitionName=batch Nodes=batch-st-m4-1", "PartitionName=big-mem Nodes=big-mem-dy-r5-4x-1"
SETTINGS = {
    "AccountingStorageEnforce": "associations,limits,qos,safe",
    "PriorityDecayHalfLife": "0",
    "PriorityUsageResetPeriod": "NONE",
}
WEIGHTED = [f'{BATCH} TRESBillingWeights="CPU=5550"', f'{BIG_MEM} TRESBillingWeights="CPU=14100"']


@pytest.mark.parametrize("release", ["24.11"], indirect=True)
def test_example_prints_the_settings_to_add_and_then_sets_the_budget(release, tmp_path):
    with SlurmCluster(release) as cluster, price_list(ROWS) as aws:
        cluster.configure(nodes=NODES, lines=[BATCH, BIG_MEM])
        cluster.start(nodes=[])
        cluster.run("sacctmgr", "-i", "add", "account", "pcdefault")
        folder = cluster.root / "etc/parallelcluster/slurm_plugin"
        folder.mkdir(parents=True)
        (folder / "fleet-config.json").write_text(json.dumps(FLEET))
        (folder / "parallelcluster_clustermgtd.conf").write_text(
            "[clustermgtd]\ncluster_name = lab\nregion = eu-west-1\n"
        )
        head = {**cluster.host_vars(), "ansible_become": False, "slurm_budget_endpoint_url": aws.url}
        local = write_inventory(tmp_path, {"slurm_controller": {"head": head}})
        example = (EXAMPLE / "budget.yml", EXAMPLE / "inventory.yml", "-i", local)
        limit = ("sacctmgr", "-nP", "show", "assoc", "account=pcdefault", "format=GrpTRESMins")

        conf = (cluster.etc / "slurm.conf").read_text()
        printed = play(*example, env=AWS_ENV, succeeds=False).text.partition("Add these to CustomSlurmSettings")[2]
        for line in (*map("=".join, SETTINGS.items()), 'PartitionName=big-mem TRESBillingWeights="CPU=14100"'):
            assert f"- {line} " in printed
        assert (cluster.etc / "slurm.conf").read_text() == conf
        assert cluster.run(*limit) == "\n"

        cluster.stop_daemon("slurmctld")
        cluster.configure(SETTINGS, nodes=NODES, lines=WEIGHTED)
        cluster.start_daemon("slurmctld")
        played = play(*example, env=AWS_ENV)
        assert "big-mem/r5-4x uses spot capacity and is priced as on-demand" in played.text
        assert "pcdefault has 900.00 of 1000.00 USD left" in played.text
        assert cluster.run(*limit) == "billing=5400000000\n"

        # The module asks for what it is not given. With one price for all CPUs, the limit is on those.
        options = {"fleet_config": folder / "fleet-config.json", "endpoint_url": aws.url, "bin_dir": cluster.bin_dir}
        run_module("slurm_budget", amount=1000, prices={"big-mem/r5-4x": 0.444}, env=AWS_ENV, **options)
        assert cluster.run(*limit) == "cpu=972972\n"
