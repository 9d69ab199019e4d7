"""import.yml, then site.yml, leaves a real cluster as it was."""

import os
import re
import shutil

import pytest
import yaml

from tests.cluster.harness.daemons import ACCOUNTING, SlurmCluster
from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.sandbox import wait_until
from tests.support.adopting import lay_out
from tests.support.paths import FIXTURES
from tests.support.run import play, write_inventory

# What differs from one moment to the next, and the hash of the file's text.
VOLATILE = re.compile(
    r"^(Configuration data as of|BOOT_TIME|NEXT_JOB_ID|HASH_VAL).*"
    r"|(BootTime|CPULoad|FreeMem|LastBusyTime)=\S+|\[\w+@[0-9T:-]+\]",
    re.MULTILINE,
)
FILES_ONLY = {"slurm_manage_packages": False, "slurm_manage_services": False}


def state(run):
    shown = [run("scontrol", "--all", "--future", "show", kind) for kind in ("config", "nodes", "partitions")]
    return VOLATILE.sub("", "".join(shown)).splitlines()


def test_file_of_many_spellings_means_the_same_after_the_round_trip(release, tmp_path):
    with SlurmCluster(release) as slurm:
        slurm.configure()
        shutil.copytree(FIXTURES / "adopt", slurm.etc, dirs_exist_ok=True)
        with (slurm.etc / "slurm.conf").open("a") as file:
            file.writelines(f"{key}={value}\n" for key, value in ACCOUNTING.items() if "TRES" not in key)
        original = (slurm.etc / "slurm.conf").read_text()
        slurm.start(nodes=["c08", "g1"])
        slurm.run("sacctmgr", "-i", "add", "account", "physics")
        before = state(slurm.run)

        groups = {"slurm_controller": {"head": slurm.host_vars()}, "slurm_compute": {}}
        inventory = write_inventory(tmp_path, groups, **FILES_ONLY)
        play("playbooks/import.yml", inventory, variables={"import_dir": tmp_path})
        accounts = yaml.safe_load((tmp_path / "group_vars/all/slurm_accounts.yml").read_text())
        assert "physics" in [account["name"] for account in accounts["slurm_accounts"]]
        play("site.yml", inventory, variables={"slurm_adopt": True})
        assert (slurm.etc / "slurm.conf.before-hpcops").read_text() == original
        assert "DEFAULT" not in (slurm.etc / "slurm.conf").read_text()

        # With no saved state, all that slurmctld knows comes from the new files.
        shutil.rmtree(slurm.etc / "conf.d")
        slurm.stop_daemon("slurmctld")
        # Newer releases do not start on a folder that names a cluster and has no state.
        slurm.run("sh", "-c", "cd /var/lib/slurm/slurmctld; rm *_state* clustername")
        slurm.start_daemon("slurmctld")
        states = ("sinfo", "-h", "-o", "%T", "-n", "c08,g1")
        wait_until(lambda: set(slurm.run(*states).split()) == {"idle"}, slurm.logs)
        assert state(slurm.run) == before


FILTER = """\
function slurm_job_submit(job) return job.name == "bad" and slurm.ERROR or slurm.SUCCESS end
function slurm_job_modify() return slurm.SUCCESS end
"""
TREE = "# Rack 1\nswitchname=l1 nodes=n1\nSwitchName=l2 Nodes=n2\nSwitchName=top Switches=l1,l2\n"
NODES, ALL = ["n1", "n2"], ["ctl1", "n1", "n2"]
# The path, mode, owner, hosts and text of each.
SITE_FILES = [
    ("/etc/slurm/topology.conf", "644", "root", ALL, TREE),
    ("/etc/slurm/job_submit.lua", "644", "slurm", ["ctl1"], FILTER),
    ("/etc/slurm/prolog.d/10-log", "755", "root", NODES, '#!/bin/bash\necho "${#HOME} {{ x }}" > /tmp/prolog\n'),
    ("/usr/local/sbin/epilog", "775", "root", NODES, "#!/bin/sh\ntrue\n"),
    ("/usr/local/sbin/announce", "755", "slurm", ["ctl1"], "#!/bin/sh\nexit 0\n"),
    ("/etc/slurm/plugstack.conf", "644", "root", ["n1"], "optional /absent/one.so\n"),
    ("/etc/slurm/plugstack.conf", "644", "root", ["n2"], "optional /absent/two.so\n"),
    ("/etc/slurm/mpi.conf", "444", "root", NODES, "# Nothing yet\n"),
    ("/etc/slurm/jwt_hs256.key", "600", "slurm", ["ctl1"], "hunter2" * 5),
]


def start_by_hand(hosts):
    """A cluster as an administrator sets one up: slurmdbd, scripts, and a gres.conf of its own on each node."""
    slurm_conf = """\
clustername=legacy
ControlMachine=ctl1
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
AccountingStorageType=accounting_storage/slurmdbd
GresTypes=gpu
SlurmdParameters=config_overrides
TopologyPlugin=topology/tree
JobSubmitPlugins=lua
Prolog=/etc/slurm/prolog.d/*
Epilog=/usr/local/sbin/epilog
TaskEpilog=/bin/true
UnkillableStepProgram=/bin/zcat
PrologSlurmctld=/usr/local/sbin/announce
NodeName=DEFAULT CPUs=2 RealMemory=500
NodeName=n1 Gres=gpu:1
NodeName=n2 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES MaxTime=24:00:00
"""
    slurmdbd_conf = "DbdHost=ctl1\nSlurmUser=slurm\nStorageType=accounting_storage/mysql\nStorageUser=slurm\n"
    key = os.urandom(128)
    for name in hosts.names:
        etc = hosts.root(name) / "etc"
        hosts.prepare_by_hand(name)
        hosts.run(name, "install", "-m", "600", "-o", "munge", "/dev/null", "/etc/munge/munge.key")
        (etc / "munge/munge.key").write_bytes(key)
        (etc / "slurm/slurm.conf").write_text(slurm_conf)
        (etc / "slurm/cgroup.conf").write_text(
            f"CgroupPlugin={hosts.variables['slurm_cgroup_config']['CgroupPlugin']}\n"
        )
        hosts.run(name, "systemctl", "enable", "--now", "munge")
    for path, mode, owner, names, text in SITE_FILES:
        for name in names:
            hosts.run(name, "install", "-D", "-m", mode, "-o", owner, "/dev/null", path)
            (hosts.root(name) / path[1:]).write_text(text)
    hosts.run("ctl1", "systemctl", "enable", "--now", "mariadb")
    grant = "CREATE DATABASE slurm_acct_db; GRANT ALL ON slurm_acct_db.* TO slurm@localhost IDENTIFIED BY 'hunter2'"
    hosts.run("ctl1", "mariadb", "-e", grant)
    hosts.run("ctl1", "install", "-m", "600", "-o", "slurm", "/dev/null", "/etc/slurm/slurmdbd.conf")
    (hosts.root("ctl1") / "etc/slurm/slurmdbd.conf").write_text(slurmdbd_conf + "StoragePass=hunter2\n")
    hosts.run("ctl1", "systemctl", "enable", "--now", "slurmdbd")
    wait_until(lambda: hosts.attempt("ctl1", "sacctmgr", "-n", "show", "cluster").returncode == 0, "slurmdbd")
    hosts.run("ctl1", "systemctl", "enable", "--now", "slurmctld")
    for name, gpus in (("n1", 1), ("n2", 2)):
        hosts.set_gpus(name, gpus)
        (hosts.root(name) / "etc/slurm/gres.conf").write_text(f"Name=gpu File=/dev/nvidia[0-{gpus - 1}]\n")
        hosts.run(name, "systemctl", "enable", "--now", "slurmd")
    wait_until(lambda: hosts.attempt("ctl1", "sinfo", "-h", "-o", "%T %D").stdout == "idle 2\n", "the nodes")


@pytest.mark.ci_on_newest_only
def test_running_cluster_is_adopted_with_its_job_and_its_drain(release, tmp_path):
    with Hosts(release, ["ctl1", "n1", "n2"], preinstalled=True) as hosts:

        def run(*argv):
            return hosts.run("ctl1", *argv)

        def daemons():
            pid = ("systemctl", "show", "--property=MainPID")
            return [
                run(*pid, "slurmctld", "slurmdbd", "mariadb"),
                *(hosts.run(n, *pid, "slurmd") for n in ("n1", "n2")),
                *(re.findall("Boot time.*", hosts.run(n, "scontrol", "show", "slurmd"))[0] for n in NODES),
            ]

        def job():
            return run("squeue", "-h", "-o", "%i %T %S %b")

        def site_files():
            found = {(name, path): hosts.root(name) / path[1:] for path, *_ in SITE_FILES[1:] for name in ALL}
            kept = {key: (file.read_bytes(), file.stat()[:6]) for key, file in found.items() if file.exists()}
            # Slurm repeats a list of switches as the file spells it.
            return kept, run("scontrol", "show", "topology").replace("l1,l2", "l[1-2]")

        start_by_hand(hosts)
        files_before = site_files()
        run("sacctmgr", "-i", "add", "account", "physics", "GrpTRES=cpu=10")
        run("sacctmgr", "-i", "add", "user", "nobody", "account=physics")
        run("sbatch", "--nodelist=n2", "--gres=gpu:2", "--wrap=sleep 3600")
        run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=fan")
        wait_until(lambda: "RUNNING" in job(), "the job")
        shown, before = state(run), (job(), daemons(), run("sacctmgr", "-P", "show", "associations"))

        members = {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1", "n2"]}
        groups = {group: {name: hosts.host_vars(name) for name in names} for group, names in members.items()}
        inventory = write_inventory(tmp_path, groups, **hosts.finding_slurm)
        output = play("playbooks/import.yml", inventory, "-v", "--diff", variables={"import_dir": tmp_path}).output
        assert "hunter2" not in output + str([path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()])
        written = (tmp_path / "group_vars/all/slurm_files.yml").read_text()
        assert "/bin/zcat on n[1-2]: it belongs to the package gzip." in written
        variables = yaml.safe_load(written)
        assert variables["slurm_job_submit_lua"] == ".files/etc/slurm/job_submit.lua"
        assert {entry["name"]: entry.get("hosts") for entry in variables["slurm_files"]} == {
            "/usr/local/sbin/announce": ["slurm_controller"],
            **{name: ["slurm_compute"] for name in ("/usr/local/sbin/epilog", "prolog.d/10-log")},
            **{name: ["slurm_compute"] for name in ("mpi.conf", "plugstack.conf")},
        }
        assert "slurm_switch: top/l2" in (tmp_path / "host_vars/n2/slurm_topology.yml").read_text()
        swapped = [{"NodeName": "n2", "Name": "gpu", "File": "/dev/nvidia[1-2]"}]
        swapped.append({"NodeName": "n1", "Name": "gpu", "File": "/dev/nvidia0"})
        hosts.set_gpus("n2", 3)
        other = {"slurm_adopt": True, "slurm_gres_config": swapped}
        refusal = play("site.yml", inventory, variables=other, succeeds=False).text
        assert re.search(r'Nothing was changed. .*\bn2\b.* add "change:', refusal)
        adopted = play("site.yml", inventory, variables={"slurm_adopt": True}).text
        assert "Action: nothing" in adopted
        assert "until its next reconfigure" in adopted

        assert state(run) == shown
        assert site_files() == files_before
        assert "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-2] Switches=l[1-2]" in files_before[1]
        assert hosts.attempt("ctl1", "sbatch", "--test-only", "-J", "bad", "--wrap=true").returncode
        assert (job(), daemons(), run("sacctmgr", "-P", "show", "associations")) == before
        assert "NodeName=n2 Name=gpu File=/dev/nvidia[0-1]" in hosts.run("n1", "cat", "/etc/slurm/gres.conf")
        assert play("site.yml", inventory).changed == 0

        # The copy that is kept of the old script must not be one that Prolog's pattern matches.
        (tmp_path / ".files/etc/slurm/prolog.d/10-log").write_text("#!/bin/sh\necho new > /tmp/prolog\n")
        play("site.yml", inventory)
        run("scontrol", "update", "NodeName=n1", "State=RESUME")
        run("timeout", "30", "srun", "--nodelist=n1", "true")
        assert hosts.run("n1", "cat", "/tmp/prolog") == "new\n"


def test_configless_cluster_stays_so(release, tmp_path):
    with Hosts(release, ["ctl1", "n1"], preinstalled=True) as hosts:
        conf = "ClusterName=c\nSlurmctldHost=ctl1\nSlurmUser=slurm\nSlurmctldParameters=enable_configless\n"
        conf += "StateSaveLocation=/var/lib/slurm/slurmctld\nSlurmdSpoolDir=/var/lib/slurm/slurmd\n"
        conf += "ProctrackType=proctrack/linuxproc\nTopologyPlugin=topology/tree\nSlurmdParameters=config_overrides\n"
        files = {
            "slurm.conf": f"{conf}NodeName=n1 CPUs=1\nPartitionName=main Nodes=ALL Default=YES\n",
            "cgroup.conf": f"CgroupPlugin={hosts.variables['slurm_cgroup_config']['CgroupPlugin']}\n",
            "topology.conf": "SwitchName=l1 Nodes=n1 LinkSpeed=2\n",
        }
        lay_out(hosts.root("ctl1") / "etc/slurm", files)
        fetching = {
            "default/slurmd": 'SLURMD_OPTIONS="--conf-server ctl1:6817"\n',
            "systemd/system/slurmd.service.d/site.conf": "[Unit]\nConditionPathExists=\n",
        }
        lay_out(hosts.root("n1") / "etc", fetching)
        for name, daemon in (("ctl1", "slurmctld"), ("n1", "slurmd")):
            hosts.prepare_by_hand(name)
            hosts.run(name, "install", "-m", "600", "-o", "munge", "/dev/null", "/etc/munge/munge.key")
            (hosts.root(name) / "etc/munge/munge.key").write_bytes(bytes(range(128)))
            hosts.run(name, "systemctl", "daemon-reload")
            hosts.run(name, "systemctl", "enable", "--now", "munge")
            hosts.run(name, "systemctl", "enable", "--now", daemon)
            wait_until(lambda: hosts.attempt("ctl1", "sinfo").returncode == 0, "slurmctld")
        wait_until(lambda: hosts.run("ctl1", "sinfo", "-h", "-o", "%T") == "idle\n", "the node")

        def node():
            started = re.findall("Boot time.*|Slurmd PID.*", hosts.run("n1", "scontrol", "show", "slurmd"))
            return started, [path.name for path in (hosts.root("n1") / "etc/slurm").iterdir() if path.name in files]

        before = node()
        groups = {
            "slurm_controller": {"ctl1": hosts.host_vars("ctl1")},
            "slurm_compute": {"n1": hosts.host_vars("n1")},
        }
        inventory = write_inventory(tmp_path, groups, **hosts.finding_slurm)
        play("playbooks/import.yml", inventory, variables={"import_dir": tmp_path})
        assert (tmp_path / ".files/etc/slurm/topology.conf").read_text() == files["topology.conf"]
        assert "Action: nothing" in play("site.yml", inventory, variables={"slurm_adopt": True}).text
        assert len(before[0]) == 2
        assert node() == (before[0], [])
