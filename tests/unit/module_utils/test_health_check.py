import json
import random

import pytest
from ClusterShell.NodeSet import NodeSet

from ansible_collections.hpcops.cluster.plugins.module_utils import _health_check as program
from ansible_collections.hpcops.cluster.plugins.module_utils._hostlist import fold
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm import health_drains
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.drain.changes import plan, request
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.drain.reasons import our_reasons
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.drain.snapshot import snapshot
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.maintenance.progress import Progress, UpdateRun
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.maintenance.schedule import left_alone, next_batch
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.nodes import parse_nodes
from tests.support.captures import node_line

NO_CHECKS = program.Checks(20, 100, [], {}, [], [], "")
RESUME = ["State=UNDRAIN", 'Reason=" "']
OURS = "old [health check]"


def drain(reason):
    return ["State=DRAIN", f'Reason="{reason}"']


def shown(state="IDLE", reason="", gres="(null)"):
    """Constructed, after the layout of `scontrol show node`."""
    line = f"   Reason={reason} [root@1798000000]\n" if reason else ""
    return f"NodeName=n1\n   Gres={gres}\n   RealMemory=100 AllocMem=0\n   State={state} Weight=1\n{line}\n"


def slurm_node(reason, state="IDLE+DRAIN"):
    return parse_nodes(node_line("n1", state, tail=f" Reason={reason} [root@1798000000]"))[0]


@pytest.mark.parametrize(
    ("state", "reason", "if_failing", "if_passing"),
    [
        ("IDLE", "", drain("new [health check]"), []),
        ("UNKNOWN+NOT_RESPONDING", "", drain("new [health check]"), []),
        ("MIXED", "new [health check]", drain("new [health check]"), []),  # as 24.11 leaves it after a resume
        ("IDLE+DRAIN", "new [health check]", [], RESUME),
        ("MIXED+DRAIN", OURS, drain("new [health check]"), RESUME),
        ("IDLE+DRAIN", f"{OURS} : Not responding", drain("new [health check]"), RESUME),
        ("IDLE+DRAIN", f"{OURS}; a [slurm_node]", drain("new [health check]; a [slurm_node]"), drain("a [slurm_node]")),
        ("IDLE+DRAIN+REBOOT_REQUESTED", OURS, drain("new [health check]"), []),
        ("IDLE+DRAIN", f"{OURS} : Prolog error", [], []),
        ("IDLE+DRAIN", f"{OURS}; and the fan", [], []),
        ("IDLE+DRAIN", "a [slurm_node]", [], []),
        ("IDLE+DRAIN", "rolling update [maintenance k]", [], []),
        ("IDLE+DRAIN", "", [], []),
        ("IDLE+FAIL", "psu", [], []),
        ("IDLE+DRAIN+INVALID_REG", OURS, [], []),
        ("DOWN+DRAIN", OURS, [], []),
        ("DOWN+NOT_RESPONDING", "Not responding", [], []),
    ],
)
def test_only_its_own_drains_change(state, reason, if_failing, if_passing):
    node = program.parse_node(shown(state, reason))
    assert (program.update_for(node, ["new"]), program.update_for(node, [])) == (if_failing, if_passing)


@pytest.mark.parametrize("fault", ["a [slurm_node]; b", "a\n\x1b[2J b", "x [root@1798000000] Comment=y", "é" * 5000])
def test_any_fault_gives_a_reason_that_all_know_as_its_own(fault):
    reason = program.update_for(program.parse_node(shown()), [fault])[1][len('Reason="') : -1]
    assert reason.isprintable()
    assert len(reason) < 320
    assert [found.owner for found in our_reasons(slurm_node(reason))] == ["health check"]
    assert f"{health_drains.fault_of(slurm_node(reason))} [health check]" == reason
    assert program.update_for(program.parse_node(shown("IDLE+DRAIN", reason)), [fault]) == []
    assert program.NAME == health_drains.PROGRAM


def test_slurm_node_and_maintenance_leave_its_drain():
    now = snapshot([slurm_node(OURS)], [])
    assert plan(now, request(["n1"], "resumed", None, False)) == ({}, {"n1": OURS})
    assert plan(now, request(["n1"], "resumed", None, True)).change == {now.nodes["n1"]: []}
    progress = Progress("k", UpdateRun("1", ["n1"], 1, 0, 60), {})
    assert left_alone(progress, now) == {"n1": f"drained ({OURS})"}
    assert not any(next_batch(progress, now, 0))


@pytest.mark.parametrize(
    ("gres", "count"),
    [
        ("(null)", 0),
        ("gpu:4(S:0-1)", 4),
        ("gpu:a100_2g.20gb:3(S:0)", 3),
        ("gpu:t4:2(S:2,7),mps:200,shard:8", 2),
        ("gpu:2080:2,gpu:a30:1,gpumem:no_consume:4G", 3),
        ("gpu", 1),
    ],
)
def test_gpus_are_counted(gres, count):
    assert program.parse_node(shown(gres=gres)).gpus == count


def test_mig_instances_count_in_place_of_their_gpu():
    listing = "GPU 0: A (UUID: x)\n  MIG 1g.5gb Device 0: (UUID: y)\n  MIG 1g.5gb Device 1: (UUID: z)\n"
    answer = program.CommandResult(0, listing + "GPU 1: A (UUID: w)\n")
    assert [program.gpu_fault(NO_CHECKS, count, answer) for count in (3, 4)] == ["", "3 of 4 GPUs found"]
    assert program.gpu_fault(NO_CHECKS, 1, program.CommandResult(None, "")) == "nvidia-smi does not answer"


def test_detected_gpus_are_counted_by_their_devices(tmp_path):
    (tmp_path / "renderD128").touch()
    checks = NO_CHECKS._replace(gpu_pattern=f"{tmp_path}/renderD*")
    assert [program.gpu_fault(checks, count, None) for count in (0, 1, 2)] == ["", "", "1 of 2 GPUs found"]


def test_hostlists_are_read_as_clustershell_reads_them():
    chance = random.Random(1)
    names = [f"{prefix}{n:0{width}}" for prefix in ("n", "r1n", "n-") for n in range(13) for width in (1, 2, 3)]
    names += ["n", "login", "n1-ib"]
    for _ in range(20):
        hostlist = fold(chance.sample(names, chance.randrange(len(names))))
        assert {name for name in names if program.is_among(name, hostlist)} == set(NodeSet(hostlist))


def test_later_parts_add_to_the_earlier():
    parts = [
        {"mounts": ["/a"], "min_free_mb": {"/a": 1, "/b": 2}},
        {"nodes": "n[1-2]", "mounts": ["/a", "/c"], "min_free_mb": {"/a": 5}},
        {"nodes": "", "mounts": ["/d"]},
    ]
    text = json.dumps({"timeout": 20, "memory_percent": 100, "checks": parts})
    assert program.read_checks(text, "n2")[2:4] == (["/a", "/c"], {"/a": 5, "/b": 2})
    assert program.read_checks(text, "n3")[2:4] == (["/a"], {"/a": 1, "/b": 2})


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"checks": [1]}', '{"checks": ["x"]}'])
def test_damaged_settings_are_named(tmp_path, text):
    (tmp_path / "hpcops-health-check.json").write_text(text)
    with pytest.raises(program.CannotCheckError, match=r"json is damaged .* Run site\.yml again"):
        program.check(str(tmp_path), "n1", dry_run=True)
