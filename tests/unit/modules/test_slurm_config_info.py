import json
import shutil

from tests.support.paths import FIXTURES, public_sample
from tests.support.run import run_module

ALL = ["nodes", "partitions", "variables"]


def read(folder, text, **options):
    (folder / "slurm.conf").write_text(text)
    return run_module("slurm_config_info", path=folder / "slurm.conf", **{"release": "24.11", **options})


def test_public_slurm_conf():
    result = run_module("slurm_config_info", path=public_sample("slurm/slurm-tara.conf"), release="24.11")
    config = result["config"]
    assert (config["ClusterName"], config["PriorityDecayHalfLife"], config["WaitTime"]) == ("tara", "7-0", "0")
    assert config["SlurmdLogFile"] == "/var/log/slurm/slurmd.log"
    assert "GresTypes" not in config
    assert len(result["nodes"]) == 10
    assert result["nodes"][7] == {
        "name": "tara-m-002",
        "sockets": 2,
        "cores_per_socket": 4,
        "threads_per_core": 1,
        "memory_mb": 1024,
        "gres": [],
        "features": [],
    }
    assert {partition["name"]: partition["nodes"] for partition in result["partitions"]} == {
        "debug": "tara-c-[001-002]",
        "standby": "tara-c-[001-006]",
        "memory": "tara-m-[001-002]",
        "dgx": "tara-dgx1-002",
        "biobank": "tara-dgx1-001",
    }
    assert {removed["key"]: removed["fatal"] for removed in result["removed"]} == {
        "FastSchedule": True,
        "SelectType": True,
        "TaskPluginParam": True,
        "LaunchType": False,
    }


def test_public_gres_conf(tmp_path):
    shutil.copy(public_sample("slurm/gres-mig-shard-mps.conf"), tmp_path / "gres.conf")
    text = "ClusterName=a\nNodeName=g Gres=gpu:a100:6,gpu:1g.5gb:3,shard:24,mps:1000\n"
    result = read(tmp_path, text, gather_subset=ALL)
    assert result["nodes"][0]["gres"] == [
        {"name": "gpu", "type": "a100", "count": 6, "file": "/dev/nvidia[0-1,4-7]"},
        {"name": "gpu", "type": "1g.5gb", "count": 3, "file": "/dev/nvidia-caps/nvidia-cap[319,391,463]"},
        {"name": "shard", "count": 24},
        {"name": "mps", "count": 1000},
    ]
    lines = result["variables"]["slurm_gres_config"]
    assert len(lines) == 16
    assert lines[0] == {"AutoDetect": "nvml"}
    assert lines[-1] == {"Name": "mps", "Count": "1000", "MultipleFiles": "/dev/nvidia4,/dev/nvidia5"}


def test_keys_come_back_in_the_manuals_spelling_or_else_the_files(tmp_path):
    config = read(tmp_path, "clustername=a\nSLURMCTLDHOST=h\nKeyOfTomorrow=1\n")["config"]
    assert config == {"ClusterName": "a", "SlurmctldHost": ["h"], "KeyOfTomorrow": "1"}


def test_passwords_are_withheld_and_a_socket_is_not(tmp_path):
    text = (
        "ClusterName=a\nJobCompPass=hunter2\nJobCompLoc=https://es:hunter2@es/x\nAccountingStoragePass=/run/munge.2\n"
    )
    result = read(tmp_path, text, gather_subset=ALL)
    assert "hunter2" not in json.dumps(result)
    assert result["withheld"] == ["JobCompPass", "JobCompLoc"]
    assert result["config"]["AccountingStoragePass"] == "/run/munge.2"


def test_partition_with_an_undefined_node_is_a_warning(tmp_path):
    result = read(tmp_path, "NodeName=n1\nPartitionName=p Nodes=n[1-3]\n")
    assert 'Partition \\"p\\" lists n[2-3]' in json.dumps(result["warnings"])


def test_subset_leaves_out_the_rest():
    result = run_module("slurm_config_info", path=FIXTURES / "adopt/slurm.conf", gather_subset=[], release="24.11")
    assert not set(ALL) & set(result)
    assert [path.rpartition("/")[2] for path in result["files"]] == ["slurm.conf", "legacy-nodes.conf", "gres.conf"]


def test_file_without_settings_or_missing_is_an_error(tmp_path):
    assert "holds no setting" in read(tmp_path, "# nothing\n", succeeds=False)["msg"]
    assert "No such file" in run_module("slurm_config_info", path=tmp_path / "gone", succeeds=False)["msg"]
