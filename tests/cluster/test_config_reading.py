"""The reader of slurm.conf, against what real slurmctld makes of the same files."""

import re
import shutil

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.records import layout, record
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.conf.slurm_conf import read_slurm_conf
from tests.cluster.harness.daemons import SlurmCluster
from tests.support.paths import FIXTURES
from tests.support.run import run_module

# Above the fixture's nodes, so that no DEFAULT holds yet: what Slurm infers from a part of a layout.
LAYOUTS = """
NodeName=bare
NodeName=cpus CPUs=6
NodeName=cores CPUs=12 CoresPerSocket=3 ThreadsPerCore=2
NodeName=uneven CPUs=7 CoresPerSocket=2
NodeName=mismatch CPUs=5 Sockets=2 CoresPerSocket=2
NodeName=boards Boards=2 CoresPerSocket=2
NodeName=radix Sockets=010 CoresPerSocket=0x2 RealMemory=2k
"""


@pytest.fixture(scope="module")
def slurm(release):
    with SlurmCluster(release) as sandbox:
        sandbox.configure(accounting=False)
        shutil.copytree(FIXTURES / "adopt", sandbox.etc, dirs_exist_ok=True)
        conf = sandbox.etc / "slurm.conf"
        conf.write_text(re.sub(r"NodeName=\w+", r"\g<0> NodeAddr=127.0.0.1 Port=1", LAYOUTS) + conf.read_text())
        yield sandbox.start(nodes=[])


def shown(slurm, kind):
    lines = slurm.run("scontrol", "--all", "--future", "--oneliner", "show", kind).splitlines()
    return {line.split()[0].partition("=")[2]: dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines}


def test_nodes_are_those_of_slurmctld(slurm):
    read = {}
    for name, keys in read_slurm_conf(str(slurm.etc / "slurm.conf")).nodes.items():
        read[name] = [
            *map(str, layout(name, keys)),
            str(record(name, keys).memory_mb),
            keys.get("features", "(null)"),
            keys.get("weight", "1"),
            keys.get("nodehostname", name),
            keys["nodeaddr"],
            keys["port"],
        ]
    fields = (
        "CPUTot Sockets CoresPerSocket ThreadsPerCore RealMemory AvailableFeatures Weight NodeHostName NodeAddr Port"
    )
    assert read == {name: [node.get(key) for key in fields.split()] for name, node in shown(slurm, "nodes").items()}


def test_module_gives_the_partitions_settings_and_release_of_slurmctld(slurm):
    result = run_module("slurm_config_info", path=slurm.etc / "slurm.conf", bin_dir=slurm.wrappers(["slurmctld"]))
    read = {
        partition["name"]: [partition["nodes"] or "(null)", partition["config"]["OverSubscribe"]]
        for partition in result["partitions"]
    }
    real = {name: [keys["Nodes"], keys["OverSubscribe"]] for name, keys in shown(slurm, "partitions").items()}
    for entry in (*read.values(), *real.values()):
        entry[0] = sorted(slurm.run("scontrol", "show", "hostnames", entry[0]).split())
    assert read == real
    settings = dict(re.findall(r"^(\S+) += (.*)$", slurm.run("scontrol", "show", "config"), re.MULTILINE))
    for key in ("RebootProgram", "MailProg", "InteractiveStepOptions", "SchedulerParameters", "SlurmdLogFile"):
        assert result["config"][key] == settings[key]
    assert result["config"]["SlurmctldHost"] == [settings["SlurmctldHost[0]"], settings["SlurmctldHost[1]"]]
    assert result["release"] == slurm.release


@pytest.mark.parametrize(
    "line",
    ["MpiParams=", "KillWait=1 MinJobAge=2", "MailProg=/bin/my mail", "NodeName=ALL", "NodeName=x[1-3] NodeAddr=a,b"],
)
def test_line_that_the_reader_refuses_also_stops_slurmctld(slurm, line):
    path = slurm.etc / "trial.conf"
    path.write_text(f"ClusterName=trial\nSlurmctldHost=head\nSlurmctldPort=7817\nSlurmctldPidFile=/run/trial\n{line}\n")
    with pytest.raises(InputError, match="line 5"):
        read_slurm_conf(str(path))
    done = slurm.attempt("timeout", "20", "slurmctld", "-D", "-f", "/etc/slurm/trial.conf")
    assert re.search("Parse error|reserved word|NodeAddr", done.stdout + done.stderr)
    assert done.returncode == 1
