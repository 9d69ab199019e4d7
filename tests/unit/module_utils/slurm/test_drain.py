import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import CommandError, InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.client import SlurmClient
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.drain.apply import apply
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.drain.changes import plan, request
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.drain.snapshot import (
    read_snapshot,
    read_until,
    snapshot,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.nodes import parse_nodes
from tests.support.captures import node_line


def line(name, state, reason=None):
    return node_line(name, state, tail=f" Reason={reason} [root@1798000000]" if reason else "")


class Scripted:
    """A runner whose nodes are each of `readings` in turn, and then the last for ever."""

    def __init__(self, *readings):
        self.readings, self.commands = list(readings), []

    def stream(self, argv, **_):
        yield self.run(argv).encode()

    def run(self, argv, **_):
        self.commands.append(argv)
        if argv[-1] != "nodes":
            return ""
        reading = self.readings.pop(0) if len(self.readings) > 1 else self.readings[0]
        if isinstance(reading, Exception):
            raise reading
        return reading


@pytest.mark.parametrize(
    ("state", "reason", "wanted", "outcome"),
    [
        ("IDLE", "left over on 24.11", "drained", "change"),
        ("IDLE+DRAIN", "old [slurm_node]", "drained", "change"),
        ("IDLE+DRAIN", "x [slurm_node] : Not responding", "drained", "nothing"),
        ("DOWN+NOT_RESPONDING", "Not responding", "drained", "change"),
        ("DOWN+NOT_RESPONDING", "Not responding", "resumed", "left"),
        ("DOWN", "psu", "drained", "left"),
        ("IDLE+FAIL", "psu", "down", "left"),
        ("IDLE+DRAIN", "rolling update [maintenance k]", "resumed", "left"),
        ("IDLE+DRAIN", "x [slurm_node]; and the fan", "drained", "left"),
        ("IDLE+DRAIN", "x [slurm_node] [slurm_node]", "resumed", "change"),
        ("IDLE+DRAIN", "old [slurm_node]; x [slurm_node] : Not responding", "drained", "nothing"),
        ("IDLE+DRAIN+INVALID_REG", "old [slurm_node]; x [slurm_node]", "resumed", "change"),
        ("IDLE+DRAIN", "x [slurm_node] : Kill task failed", "resumed", "left"),
        ("DOWN+DRAIN", "x [slurm_node] : Not responding", "resumed", "change"),
        ("DOWN", "x [slurm_node]", "resumed", "left"),
        ("IDLE+DRAIN+INVALID_REG", "x [slurm_node]", "resumed", "left"),
        ("IDLE+POWERED_DOWN", None, "resumed", "nothing"),
    ],
)
def test_whose_node_it_is(state, reason, wanted, outcome):
    planned = plan(snapshot(parse_nodes(line("n1", state, reason)), []), request(["n1"], wanted, "x", force=False))
    assert ("change" if planned.change else "left" if planned.left_alone else "nothing") == outcome


def test_reason_becomes_one_printable_line():
    assert str(request(["n1"], "drained", " a\r\nb\x1b[2J ", force=False).reason) == "a b [2J [slurm_node]"


def test_reasons_do_not_pile_up_without_end():
    now = snapshot(parse_nodes(line("n1", "IDLE+DRAIN", "; ".join(f"run {n} [slurm_node]" for n in range(8)))), [])
    with pytest.raises(InputError, match="n1 is drained for 8 reasons already"):
        plan(now, request(["n1"], "drained", "run 8", force=False))


@pytest.mark.parametrize(("reason", "message"), [(None, "needs a reason"), (" ", "needs a reason"), ("x" * 501, "500")])
def test_bad_reason(reason, message):
    with pytest.raises(InputError, match=message):
        request(["n1"], "down", reason, force=False)


def carry_out(runner, names, state):
    slurm, wanted = SlurmClient(runner), request(names, state, "x", force=False)
    apply(slurm, plan(read_snapshot(slurm), wanted), wanted, 0)


@pytest.mark.parametrize("size", [1, 2000])
def test_five_commands_whatever_the_size(size):
    names = [f"n{number}" for number in range(size)]
    runner = Scripted(
        *("".join(line(name, *at) for name in names) for at in [["IDLE"], ["IDLE+DRAIN", "x [slurm_node]"]])
    )
    carry_out(runner, names, "drained")
    assert len(runner.commands) == 5


def test_job_that_starts_just_before_the_drain_is_not_killed():
    runner = Scripted(line("n1", "IDLE"), line("n1", "MIXED+DRAIN", "x [slurm_node]"))
    with pytest.raises(RefusedError, match="stay drained"):
        carry_out(runner, ["n1"], "down")
    assert not any("State=DOWN" in argv for argv in runner.commands)


def test_change_that_did_not_hold_is_an_error():
    with pytest.raises(CommandError, match="n1 should be drained"):
        carry_out(Scripted(line("n1", "IDLE")), ["n1"], "drained")


def test_wait_outlasts_a_restart_of_the_controller():
    slurm = SlurmClient(Scripted(CommandError("no answer"), line("n1", "IDLE")))
    assert list(read_until(slurm, lambda _: True, 60).nodes) == ["n1"]


def test_names_that_do_not_fold_stay_under_the_limit_for_an_argument():
    runner, names = Scripted(), [f"rack{number}-node-ib" for number in range(10_000)]
    SlurmClient(runner).drain(names, "x")
    hostlists = [argv[2].removeprefix("NodeName=") for argv in runner.commands]
    assert max(map(len, hostlists)) < 128 * 1024
    assert ",".join(hostlists).split(",") == names
