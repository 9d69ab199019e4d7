"""slurm_node, playbooks/drain.yml and the inventory plugin against real Slurm. sinfo is the witness."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils import _records
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations.admission import Claim
from ansible_collections.hpcops.cluster.plugins.plugin_utils._engine.this_run import this_run
from tests.cluster.harness.daemons import PARTITIONS, SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.run import BIN, ansible_env, play, run_module, write_inventory

NODES = ["c01", "c02", "g01", "g02"]


@pytest.fixture
def slurm(release):
    """A new one for each test, since 24.11 never quite forgets a node's reason."""
    with SlurmCluster(release) as slurm:
        lines = [*PARTITIONS, "PartitionName=short-gpu Nodes=g02 Hidden=YES"]
        slurm.configure({"ReturnToService": 1}, lines=lines, accounting=False)
        yield slurm.start()


def states(slurm):
    lines = slurm.run("sinfo", "-h", "-N", "-p", "all", "-o", "%N|%T|%E").splitlines()
    # A resumed node has a star until its next ping, and on 24.11 a blank reason.
    rows = (line.split("|", 2) for line in lines)
    return {name: (state.rstrip("*"), reason.strip() or "none") for name, state, reason in rows}


def node(slurm, name, state, **options):
    return run_module("slurm_node", name=name, state=state, bin_dir=slurm.bin_dir, **options)


def drain_by_hand(slurm, name, reason):
    slurm.run("scontrol", "update", f"NodeName={name}", "State=DRAIN", f"Reason={reason}")


def job_on(slurm, name):
    job = slurm.submit("-w", name, "--no-requeue")
    slurm.wait_for_job(job, "RUNNING")
    return job


def test_drain_and_resume_leave_anothers_drain_alone(slurm):
    drain_by_hand(slurm, "c02", "fan 3 stuck")
    before = states(slurm)
    checked = node(slurm, "c[01,02],g01", "drained", reason="bios", check_mode=True, diff=True)
    assert checked["diff"] == {"before": "c01,g01: idle\n", "after": "c01,g01: drained (bios [slurm_node])\n"}
    assert checked["changed"]
    assert states(slurm) == before

    drained = node(slurm, "c[01,02],g01", "drained", reason="bios")
    assert (drained["changed_nodes"], drained["left_alone"]) == (["c01", "g01"], {"c02": "fan 3 stuck"})
    assert "c02: fan 3 stuck" in json.dumps(drained["warnings"])
    assert states(slurm) == {**before, **dict.fromkeys(["c01", "g01"], ("drained", "bios [slurm_node]"))}
    assert not node(slurm, ["c01", "c02", "g01"], "drained", reason="bios")["changed"]

    assert node(slurm, NODES, "resumed")["left_alone"] == {"c02": "fan 3 stuck"}
    assert states(slurm) == before
    assert not node(slurm, NODES, "resumed")["changed"]
    assert node(slurm, NODES, "resumed", force=True)["changed_nodes"] == ["c02"]


def test_resume_with_a_reason_lifts_only_that_one(slurm):
    node(slurm, "c01", "drained", reason="bios")
    node(slurm, "c02", "drained", reason="bios and disk")
    assert node(slurm, "c[01-02]", "resumed", reason="bios")["changed_nodes"] == ["c01"]
    assert states(slurm)["c02"][0] == "drained"


def test_earlier_drain_outlasts_a_later_one(slurm):
    # As 0.1.0 sets it.
    drain_by_hand(slurm, "c02", "bad DIMM [slurm_node]")
    before, both = states(slurm), ("drained", "bad DIMM [slurm_node]; new fans [slurm_node]")
    assert node(slurm, "c[01-02]", "drained", reason="new fans")["changed_nodes"] == ["c01", "c02"]
    assert states(slurm) == {**before, "c01": ("drained", "new fans [slurm_node]"), "c02": both}
    assert not node(slurm, "c[01-02]", "drained", reason="new fans")["changed"]

    unsaid = node(slurm, "c[01-02]", "resumed")
    assert (unsaid["changed_nodes"], unsaid["left_alone"]) == (["c01"], {"c02": both[1]})
    assert states(slurm) == {**before, "c02": both}
    lifted = node(slurm, "c[01-02]", "resumed", reason="new fans", diff=True)
    assert lifted["diff"]["after"] == "c02: drained (bad DIMM [slurm_node])\n"
    assert lifted["left_alone"] == {"c02": "bad DIMM [slurm_node]"}
    assert states(slurm) == before

    wait_until(lambda: slurm.run("sinfo", "-h", "-n", "c01", "-o", "%T") == "idle\n", "the ping of c01")
    assert node(slurm, "c01", "drained", reason="x", check_mode=True, diff=True)["diff"]["before"] == "c01: idle\n"

    # The repair may end first, and force is also what kills jobs.
    node(slurm, "c02", "down", reason="psu", force=True)
    node(slurm, "c02", "resumed", reason="bad DIMM [slurm_node]")
    assert states(slurm)["c02"] == ("drained", "psu [slurm_node]")
    node(slurm, "c02", "resumed")
    assert states(slurm)["c02"] == ("idle", "none")


def test_rolling_update_lifts_no_drain_but_its_own(slurm, tmp_path):
    def step(name, **options):
        places = {"state_dir": tmp_path, "config_dir": tmp_path, "bin_dir": slurm.bin_dir}
        claim = _records.dumps(Claim(this_run("maintain")))
        return run_module("_slurm_maintenance", step=name, name="k", claim=claim, **places, **options)

    node(slurm, "g02", "drained", reason="bad GPU")
    run = step("begin", nodes=NODES, max_nodes="4", max_failures=4, wait_timeout=60)["run"]
    assert list(step("next", run=run)["ready"]) == ["c01", "c02", "g01"]
    assert node(slurm, "c[01-02],g01", "drained", reason="bad DIMM")["left_alone"] == {}
    assert node(slurm, "g01", "resumed")["left_alone"] == {"g01": "rolling update [maintenance k]"}
    step("done", run=run, node="c01")
    step("failed", run=run, node="c02", cause="no boot")
    step("done", run=run, node="g01")
    step("end", run=run)
    assert states(slurm) == {
        "c01": ("drained", "bad DIMM [slurm_node]"),
        "c02": ("drained", "bad DIMM [slurm_node]; no boot [maintenance k]"),
        "g01": ("idle", "none"),
        "g02": ("drained", "bad GPU [slurm_node]"),
    }
    node(slurm, "c[01-02]", "resumed")
    assert [states(slurm)[name] for name in NODES[:2]] == [("idle", "none"), ("drained", "no boot [maintenance k]")]


@pytest.mark.parametrize("reason", ['"quoted" text', "a=b Comment=c [x@1] $(id) {{ 1 }}", "Lüfter 風扇"])
def test_reason_stays_text(slurm, reason):
    node(slurm, "c01", "drained", reason=reason)
    assert states(slurm)["c01"] == ("drained", f"{reason} [slurm_node]")
    assert not node(slurm, "c01", "drained", reason=reason)["changed"]
    assert node(slurm, "c01", "resumed")["changed"]


@pytest.mark.parametrize(
    "reason", ["bios", "Parameters=x Extra=y", "was [root@2025-01-02T03:04:05] Comment=c", "[7@1735787045] Comment=c"]
)
def test_own_drain_is_recognised_before_other_keys(slurm, reason):
    slurm.run("scontrol", "update", "NodeName=g02", "Comment=was Reason=fan [root@1735787045]", "Extra=a=b")
    if slurm.release >= "25.05":
        slurm.run("scontrol", "update", "NodeName=g01", "CertToken=token")
    assert node(slurm, "g[01-02]", "drained", reason=reason)["changed_nodes"] == ["g01", "g02"]
    assert not node(slurm, "g[01-02]", "drained", reason=reason)["changed"]
    assert node(slurm, "g[01-02]", "resumed", reason=reason)["changed_nodes"] == ["g01", "g02"]
    assert {states(slurm)[name][0] for name in ("g01", "g02")} == {"idle"}


def test_unknown_node_changes_nothing(slurm):
    assert "no node c[03-04]" in node(slurm, "c[01-04]", "drained", reason="x", succeeds=False)["msg"]
    assert "no node ALL" in node(slurm, "ALL", "down", reason="x", succeeds=False)["msg"]
    assert states(slurm)["c01"] == ("idle", "none")


@pytest.mark.parametrize("state", ["RUNNING", "SUSPENDED"])
def test_down_refuses_to_kill_a_job(slurm, state):
    job = job_on(slurm, "c01")
    if state == "SUSPENDED":
        slurm.run("scontrol", "suspend", job)
    before = states(slurm)
    assert f"would kill job {job}" in node(slurm, "c[01-02]", "down", reason="psu", succeeds=False)["msg"]
    assert states(slurm) == before
    late = node(slurm, "c[01-02]", "down", reason="psu", wait=True, wait_timeout=1, succeeds=False)
    assert f"c01 still had job {job}" in late["msg"]
    assert slurm.job_state(job) == state
    assert states(slurm)["c02"] == ("drained", "psu [slurm_node]")


def test_down_waits_for_the_job_or_kills_it_when_forced(slurm):
    job, doomed = job_on(slurm, "c01"), job_on(slurm, "c02")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(node, slurm, "c01", "down", reason="psu", wait=True, wait_timeout=120)
        wait_until(lambda: states(slurm)["c01"][0] == "draining", "the drain")
        assert (slurm.job_state(job), waiting.done()) == ("RUNNING", False)
        slurm.run("scancel", job)
        assert waiting.result()["changed_nodes"] == ["c01"]
    assert "State=DOWN" in slurm.run("scontrol", "show", "node", "c01")
    assert not node(slurm, "c01", "down", reason="psu")["changed"]

    node(slurm, "c02", "down", reason="psu", force=True)
    slurm.wait_for_job(doomed, "NODE_FAIL")
    assert node(slurm, "c[01-02]", "resumed")["changed_nodes"] == ["c01", "c02"]


def test_drain_playbook(slurm, tmp_path):
    inventory = write_inventory(tmp_path, {"slurm_controller": {"head": slurm.host_vars()}}, ansible_become=False)
    drain_by_hand(slurm, "c02", "fan 3 stuck")
    given = 'drain_nodes=c02,g[01,02] drain_reason="new fans" drain_wait_timeout=60'
    assert "c02: fan 3 stuck. Set drain_force" in play("playbooks/drain.yml", inventory, "-e", given).text
    assert states(slurm)["g02"] == ("drained", "new fans [slurm_node]")
    play("playbooks/drain.yml", inventory, "-e", "drain_nodes=g[01,02] drain_state=resumed")
    assert states(slurm)["g02"] == ("idle", "none")
    job_on(slurm, "c01")
    given = "drain_nodes=c01 drain_state=down drain_reason=psu"
    refused = play("playbooks/drain.yml", inventory, "-e", given, succeeds=False)
    assert "Set drain_wait_timeout to let the jobs end first, or drain_force to kill them." in refused.text


def test_run_without_root_names_become(slurm, tmp_path):
    head = slurm.host_vars("nobody")
    inventory = write_inventory(tmp_path, {"slurm_controller": {"head": head}}, ansible_become=False)
    for playbook in ("playbooks/drain.yml", "site.yml"):
        refused = play(
            playbook, inventory, "-e", "drain_nodes=c01 drain_reason=x slurm_cluster_name=lab", succeeds=False
        )
        assert "set ansible_become to true" in refused.text


def ansible(command, *words):
    env = ansible_env(ANSIBLE_INVENTORY_UNPARSED_FAILED="1")
    done = subprocess.run([BIN / command, *words], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_inventory_matches_sinfo(slurm, tmp_path):
    drain_by_hand(slurm, "c02,g02", "{{ 6 * 7 }}")
    slurm.run("scontrol", "update", "NodeName=c01,g01", "AvailableFeatures=ib,avx.512", "ActiveFeatures=ib,avx.512")
    job_on(slurm, "g01")
    source = tmp_path / "slurm.yml"
    source.write_text(f"plugin: hpcops.cluster.slurm\nbin_dir: {slurm.bin_dir}\n")

    expected = {}
    for line in slurm.run("sinfo", "--all", "-h", "-N", "-o", "%N %R %T %f %G").splitlines():
        name, partition, state, features, gres = line.split()
        groups = [f"partition_{partition}", f"state_{state}"]
        groups += [f"feature_{feature}" for feature in features.split(",") if features != "(null)"]
        groups += [f"gpu_{gres.split(':')[1]}"] if gres != "(null)" else []
        for group in groups:
            expected.setdefault(group.replace("-", "_").replace(".", "_"), set()).add(name)
    assert {"partition_short_gpu", "feature_avx_512", "gpu_h100", "state_mixed"} <= set(expected)
    listing = json.loads(ansible("ansible-inventory", "-i", source, "--list"))
    assert {group: set(body["hosts"]) for group, body in listing.items() if "hosts" in body} == expected

    local = ["-c", "local", "-e", f"ansible_python_interpreter={BIN / 'python'}"]
    pinged = ansible("ansible", "-i", source, "state_drained", "-m", "ping", "-a", "data={{slurm_node.reason}}", *local)
    assert sorted(line.split()[0] for line in pinged.splitlines() if "SUCCESS" in line) == ["c02", "g02"]
    assert pinged.count("{{ 6 * 7 }}") == 2
