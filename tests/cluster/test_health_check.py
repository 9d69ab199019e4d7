"""The health check's program against real Slurm, started as slurmd starts it. sinfo is the witness."""

import shutil
from pathlib import Path

import pytest

from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.sandbox import wait_until
from tests.support.paths import ROOT
from tests.support.planning import declared, planned
from tests.support.pythons import find_python
from tests.support.run import run_module

PROGRAM = "/etc/slurm/hpcops-health-check"
NOT_MOUNTED = ("drained", "/mnt/my data is not mounted [health check]")
IN_SERVICE = ("idle", "none")


@pytest.fixture
def slurm(release):
    with SlurmCluster(release) as slurm:
        nodes, lines = {"c01": None, "g01": ("a100", 2)}, ["PartitionName=all Nodes=ALL Default=YES"]
        slurm.configure(nodes=nodes, lines=lines, accounting=False)
        slurm.run("mkdir", "/mnt/my data")
        set_memory(slurm, 16000)
        slurm.run("mount", "--bind", "/cluster/work/meminfo", "/proc/meminfo")
        yield slurm.start()


def set_memory(slurm, mb):
    rest = Path("/proc/meminfo").read_text().partition("\n")[2]
    (slurm.work / "meminfo").write_text(f"MemTotal:       {mb * 1024} kB\n{rest}")


def install(slurm, **checks):
    hosts = {"c01": declared(), "g01": declared(gres=[{"name": "gpu", "type": "a100", "count": 2}])}
    for file in planned(hosts, slurm_health_check=checks).files:
        if file.name.startswith("hpcops-health-check"):
            (slurm.etc / file.name).write_text(file.text)
            (slurm.etc / file.name).chmod(file.mode)


def state(slurm, name="c01"):
    words, _, reason = slurm.run("sinfo", "-h", "-n", name, "-o", "%T|%E").partition("|")
    # A resumed node has a star until its next ping, and on 24.11 a blank reason.
    return words.rstrip("*"), reason.strip() or "none"


def started(slurm, *argv, name="c01"):
    return slurm.attempt("env", "-i", f"SLURMD_NODENAME={name}", *argv, timeout=60)


def checked(slurm, name="c01"):
    done = started(slurm, PROGRAM, name=name)
    assert (done.returncode in (0, 1), done.stderr) == (True, ""), done.stdout
    return state(slurm, name)


def mount(slurm):
    slurm.run("mount", "-t", "tmpfs", "-o", "size=8m", "data", "/mnt/my data")


def update(slurm, *settings):
    slurm.run("scontrol", "update", "NodeName=c01", *settings)


def processes(slurm, word):
    lines = slurm.attempt("sh", "-c", 'for line in /proc/[0-9]*/cmdline; do cat "$line"; echo; done').stdout
    return sum(word in line for line in lines.splitlines())


def test_lost_mount_drains_the_node_and_its_return_resumes_it(slurm):
    install(slurm, mounts=["/mnt/my data"], min_free_mb={"/mnt/my data": 4})
    mount(slurm)
    assert checked(slurm) == IN_SERVICE
    job = slurm.submit("--nodelist=c01")
    slurm.wait_for_job(job, "RUNNING")
    slurm.run("umount", "/mnt/my data")
    assert started(slurm, PROGRAM, "--dry-run").stdout == "/mnt/my data is not mounted\n"
    assert state(slurm) == ("mixed", "none")
    assert checked(slurm) == ("draining", NOT_MOUNTED[1])
    facts = run_module("slurm_facts", bin_dir=slurm.bin_dir)["ansible_facts"]["slurm"]["health_check"]
    assert [(node["name"], node["fault"]) for node in facts["nodes"]] == [("c01", "/mnt/my data is not mounted")]

    mount(slurm)
    (slurm.root / "mnt/my data/large").write_bytes(bytes(5 << 20))
    assert checked(slurm) == ("draining", "/mnt/my data has less than 4 MB free [health check]")
    (slurm.root / "mnt/my data/large").unlink()
    assert checked(slurm) == ("mixed", "none")
    assert slurm.job_state(job) == "RUNNING"


def test_drains_of_others_stay(slurm):
    install(slurm, mounts=["/mnt/my data"])
    assert checked(slurm) == NOT_MOUNTED
    for reason in ("bad fan", "x [health check] and bad fan", "x [health check]\nbad fan", "x [maintenance k]"):
        update(slurm, "State=DRAIN", f"Reason={reason}")
        assert checked(slurm) == ("drained", reason)
        mount(slurm)
        assert checked(slurm) == ("drained", reason)
        slurm.run("umount", "/mnt/my data")

    # Each of the two lifts only its own reason, whichever is first.
    update(slurm, "State=RESUME")
    assert checked(slurm) == NOT_MOUNTED
    options = {"name": "c01", "bin_dir": slurm.bin_dir}
    run_module("slurm_node", state="drained", reason="fans", **options)
    assert checked(slurm) == ("drained", f"{NOT_MOUNTED[1]}; fans [slurm_node]")
    assert run_module("slurm_node", state="resumed", **options)["left_alone"]
    assert state(slurm) == NOT_MOUNTED
    run_module("slurm_node", state="drained", reason="fans", **options)
    mount(slurm)
    assert checked(slurm) == ("drained", "fans [slurm_node]")

    slurm.stop_daemon("c01")
    update(slurm, "State=RESUME")

    def stays_down():
        # A last message of slurmd may still arrive, and ReturnToService=2 then brings the node back.
        update(slurm, "State=DOWN", "Reason=power supply")
        return checked(slurm) == ("down", "power supply")

    wait_until(stays_down, "the node to stay down")
    slurm.run("umount", "/mnt/my data")
    assert checked(slurm) == ("down", "power supply")


def test_memory_and_gpus_are_those_of_the_configuration(slurm):
    install(slurm)
    assert (checked(slurm), checked(slurm, "g01")) == (IN_SERVICE, IN_SERVICE)
    set_memory(slurm, 15999)
    assert checked(slurm) == ("drained", "memory is 15999 MB, and RealMemory 16000 [health check]")
    set_memory(slurm, 16000)
    slurm.run("mv", "/dev/nvidia1", "/dev/gone")
    assert checked(slurm) == IN_SERVICE
    assert checked(slurm, "g01") == ("drained", "GPU device missing: /dev/nvidia1 [health check]")
    slurm.run("mv", "/dev/gone", "/dev/nvidia1")
    shutil.copy(ROOT / "tests/mocks/nvidia-smi", slurm.root / "usr/bin")
    assert checked(slurm, "g01")[1].startswith("nvidia-smi finds 0 of 2 GPUs: NVIDIA-SMI has failed because")
    (slurm.root / "usr/bin/nvidia-smi.json").write_text('[{"name": "A100"}]')
    assert checked(slurm, "g01") == ("drained", "1 of 2 GPUs found [health check]")
    (slurm.root / "usr/bin/nvidia-smi.json").write_text('[{"name": "A100"}, {"name": "A100"}]')
    assert checked(slurm, "g01") == IN_SERVICE


def test_commands_that_fail_or_hang(slurm):
    failing = "echo first; echo '\"é\" [slurm_node]; $x' >&2; exit 3"
    install(slurm, timeout=3, commands=["true", "sleep 4321 &", "exit 4", "sleep 4321; :", "yes"])
    assert checked(slurm)[1] == (
        "`exit 4` failed: status 4; `sleep 4321; :` does not end in time; `yes` does not end in time [health check]"
    )
    wait_until(lambda: not processes(slurm, "4321"), "the commands to be killed", 10)
    (slurm.work / "failing").write_text(failing)
    install(slurm, groups={"c01": {"commands": "sh /cluster/work/failing"}})
    assert checked(slurm)[1] == '`sh /cluster/work/failing` failed: "é" (slurm_node); $x [health check]'
    assert "State=" not in started(slurm, PROGRAM).stdout
    assert checked(slurm, "g01") == IN_SERVICE


@pytest.mark.skipif(not Path("/dev/fuse").exists(), reason="this kernel has no FUSE")
def test_dead_mount_neither_hangs_it_nor_piles_up_processes(slurm):
    install(slurm, timeout=2, mounts=["/mnt/my data"], commands=["ls '/mnt/my data'; :"])
    shutil.copy(ROOT / "tests/cluster/harness/dead_mount.py", slurm.work)
    slurm.run("mknod", "/dev/fuse", "c", "10", "229")
    server = slurm.spawn("fuse", "python3", "dead_mount.py", "/mnt/my data")
    wait_until(lambda: " fuse dead " in slurm.run("cat", "/proc/self/mountinfo"), slurm.logs, 20)
    reason = "/mnt/my data does not answer; `ls '/mnt/my data'; :` does not end in time [health check]"
    for _ in range(3):
        assert checked(slurm) == ("drained", reason)
        # stat and ls, which were killed and cannot end, and a watcher for each.
        assert (processes(slurm, "stat\0-f"), processes(slurm, "ls\0/mnt"), processes(slurm, PROGRAM)) == (1, 1, 2)
    slurm.run("kill", server)
    wait_until(lambda: not processes(slurm, PROGRAM), "the watchers to end", 20)
    assert checked(slurm)[1] == "/mnt/my data cannot be read: Transport endpoint is not connected [health check]"
    slurm.run("umount", "/mnt/my data")
    mount(slurm)
    assert checked(slurm) == IN_SERVICE


@on_one_release
def test_silent_controller_does_not_hang_it(slurm):
    install(slurm, mounts=["/mnt/my data"])
    slurm.run("kill", "-STOP", slurm.pids["slurmctld"])
    done = started(slurm, PROGRAM)
    slurm.run("kill", "-CONT", slurm.pids["slurmctld"])
    assert done.returncode == 2
    assert "leaves c01 as it is: `scontrol show node c01` failed" in done.stdout
    assert checked(slurm) == NOT_MOUNTED


@on_one_release
def test_it_runs_on_the_platform_python_of_el8(slurm):
    prefix = find_python("3.6").resolve().parents[1]
    unused = shutil.ignore_patterns("test", "idlelib", "site-packages", "include", "share", "*.a", "*.opt-?.pyc")
    shutil.copytree(prefix, slurm.root / "opt/python36", symlinks=True, ignore=unused)
    for library in prefix.glob("lib/libpython3.6*.so.*"):
        shutil.copy(library, slurm.root / "usr/lib")
    slurm.run("sh", "-c", "rm /usr/bin/python3*")
    install(slurm, commands=["echo é; exit 1"])
    assert "needs Python 3.6 or later" in started(slurm, PROGRAM).stdout
    slurm.run("ln", "-s", "/opt/python36/bin/python3.6", "/usr/libexec/platform-python")
    assert checked(slurm) == ("drained", "`echo é; exit 1` failed: é [health check]")
    install(slurm, mounts=["/proc"])
    assert checked(slurm) == IN_SERVICE


def test_slurmd_under_a_prefix_runs_it_before_it_registers(slurm):
    install(slurm, mounts=["/mnt/my data"])
    for name in ("c01", "g01", "slurmctld"):
        slurm.stop_daemon(name)
    with (slurm.etc / "slurm.conf").open("a") as conf:
        conf.write(f"HealthCheckProgram={PROGRAM}\nHealthCheckInterval=3600\n")
    slurm.start_daemon("slurmctld")
    # As after a crash. ReturnToService=2 puts it back into service when it registers.
    update(slurm, "State=DOWN", "Reason=Not responding")
    update(slurm, "State=NoResp")
    assert "State=DOWN+NOT_RESPONDING" in slurm.run("scontrol", "show", "node", "c01")
    moving = "mkdir -p bin sbin; mv $(command -v scontrol) bin; cp -L $(command -v slurmd) sbin"
    slurm.run("sh", "-ec", f"mkdir /opt/own; cd /opt/own; {moving}")
    for name in ("c01", "g01"):
        slurm.spawn(name, "/opt/own/sbin/slurmd", "-D", "-N", name)
    wait_until(lambda: state(slurm) == state(slurm, "g01") == NOT_MOUNTED, slurm.logs, 40)
