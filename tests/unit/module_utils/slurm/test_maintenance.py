"""The controller's steps of a rolling update, on a model of Slurm."""

import json
import shutil
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.hpcops.cluster.plugins.module_utils import _waiting
from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.jobs import parse_jobs
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.maintenance.progress import ProgressFile
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.maintenance.schedule import (
    loop_lengths,
    parse_max_nodes,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.maintenance.steps import Limits, Steps, begin
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.nodes import parse_nodes
from tests.support.captures import job_line, node_line
from tests.support.paths import FIXTURES

NODES = ["n1", "n2", "n3", "n4", "n5"]


class Model:
    """Stands in for SlurmClient, and for the clock of its waits.

    `busy` holds each busy node's time limit, and `drains` each reason.
    """

    def __init__(self, folder, busy=(), drains=(), names=NODES):
        self.names = names
        self.folder, self.file = str(folder), ProgressFile(str(folder), "k")
        self.busy, self.drains, self.flags = dict(busy), dict(drains), {}
        self.most_drained = self.clock = 0
        self.unpinged = set()  # resumed nodes, which Slurm shows as not responding for about a second

    def nodes(self):
        lines = []
        for name in self.names:
            state = ("MIXED" if name in self.busy else "IDLE") + self.flags.get(name, "")
            state += "+NOT_RESPONDING" if name in self.unpinged else ""
            drain = (
                (state + "+DRAIN", f" Reason={self.drains[name]} [root@1798000000]") if name in self.drains else None
            )
            lines.append(node_line(name, drain[0], tail=drain[1]) if drain else node_line(name, state))
        return parse_nodes("".join(lines))

    def jobs(self):
        lines = (job_line("|", NodeList=name, TimeLimit=limit) for name, limit in self.busy.items())
        return parse_jobs("".join(lines), "|")

    def monotonic(self):
        return self.clock

    def sleep(self, seconds):
        self.clock += max(seconds, 100)
        self.unpinged.clear()

    def drain(self, names, reason):
        self.drains.update(dict.fromkeys(names, reason))
        self.most_drained = max(self.most_drained, sum("maintenance" in text for text in self.drains.values()))

    def resume(self, nodes):
        for node in nodes:
            del self.drains[node.name]
            self.unpinged.add(node.name)

    def start(self, nodes=NODES, cap=2, max_failures=0):
        limits = Limits(str(cap), max_failures, wait_timeout=1000)
        return Steps(self, self.file, begin(self, self.file, nodes, limits, check_mode=False)["run"])

    def ready(self, steps):
        with mock.patch.object(_waiting, "time", self):
            return list(steps.start_batch(self.folder)["ready"])


def test_idle_nodes_go_first_and_then_those_whose_jobs_end_soonest(tmp_path):
    slurm = Model(tmp_path, busy={"n1": "UNLIMITED", "n2": "2-00:00:00", "n3": "1:00:00", "n4": "5:00:00"})
    assert slurm.ready(slurm.start(cap=3)) == ["n5"]
    assert sorted(slurm.drains) == ["n3", "n4", "n5"]


def test_node_that_becomes_idle_during_the_run_moves_to_the_front(tmp_path):
    slurm = Model(tmp_path, busy=dict.fromkeys(NODES[1:], "UNLIMITED"))
    steps = slurm.start(cap=1)
    steps.done(*slurm.ready(steps))
    del slurm.busy["n4"]
    assert slurm.ready(steps) == ["n4"]


@pytest.mark.parametrize("flag", ["POWERED_DOWN", "NOT_RESPONDING", "REBOOT_REQUESTED"])
def test_unavailable_node_is_left_alone(tmp_path, flag):
    slurm = Model(tmp_path)
    slurm.flags["n1"] = f"+{flag}"
    steps = slurm.start(["n1", "new1"])
    assert steps.start_batch(slurm.folder)["remaining"] == 0
    assert steps.end()["summary"]["left_alone"] == "n1,new1"


def test_failed_node_takes_up_room_under_the_cap(tmp_path):
    slurm = Model(tmp_path)
    steps = slurm.start(cap=1, max_failures=3)
    steps.failed(*slurm.ready(steps), "broken")
    assert steps.start_batch(slurm.folder)["remaining"] == 0
    assert "fill maintenance_max_nodes (1): n[2-5]" in steps.end()["lines"][-1]


def test_node_resumed_when_the_run_stops_is_not_reported_as_not_responding(tmp_path):
    slurm = Model(tmp_path, busy={"n2": "UNLIMITED"})
    steps = slurm.start(["n1", "n2"])
    steps.failed(*slurm.ready(steps), "broken")
    assert slurm.ready(steps) == []
    summary = steps.end()["summary"]
    assert (summary["not_reached"], summary["left_alone"]) == ("n2", "")


def test_drain_set_by_hand_during_the_update_stays(tmp_path):
    slurm = Model(tmp_path)
    steps = slurm.start()
    slurm.ready(steps)
    slurm.drains.update(n1="fan", n2="disk")
    steps.done("n1")
    steps.failed("n2", "broken")
    assert slurm.drains == {"n1": "fan", "n2": "disk"}


@pytest.mark.parametrize("change", [lambda slurm: slurm.drains.clear(), lambda slurm: slurm.busy.update(n1="1:00")])
def test_no_reboot_of_a_node_that_somebody_put_back_to_work(tmp_path, change):
    slurm = Model(tmp_path)
    steps = slurm.start()
    slurm.ready(steps)
    change(slurm)
    with pytest.raises(RefusedError, match="returned it to service"):
        steps.updated("n1", 1, "boot", None)


def test_earlier_run_may_not_reboot_once_a_later_one_has_begun(tmp_path):
    slurm = Model(tmp_path)
    earlier = slurm.start()
    slurm.ready(earlier)
    slurm.start()
    with pytest.raises(RefusedError, match="later run has taken over"):
        earlier.updated("n1", 1, "boot", None)


def test_node_that_was_changed_is_never_resumed_unchecked(tmp_path):
    slurm = Model(tmp_path, busy={"n2": "1:00:00"})
    slurm.ready(slurm.start(["n1", "n2"]))
    with mock.patch.object(_waiting, "time", slurm):
        slurm.start(["n3"]).end()
    assert list(slurm.drains) == ["n1"]


@pytest.mark.parametrize(("text", "nodes"), [("3", 3), ("10%", 4), (" 25 % ", 11), ("1%", 1), ("100%", 45)])
def test_cap(text, nodes):
    assert parse_max_nodes(text, 45) == nodes


@pytest.mark.parametrize("text", ["0", "0%", "101%", "-1", "0.5", "many", ""])
def test_bad_cap(text):
    with pytest.raises(InputError, match="maintenance_max_nodes"):
        parse_max_nodes(text, 45)


@pytest.mark.parametrize("nodes", [0, 1, 4, 5, 1000, 50_000])
def test_a_few_loops_suffice_for_one_node_a_batch(nodes):
    lengths = loop_lengths(nodes)
    assert sum(lengths) == nodes
    assert len(lengths) <= 25


@pytest.mark.parametrize("name", ["", "../x", "a b", "a]", "x" * 65])
def test_bad_name(name):
    with pytest.raises(InputError, match="maintenance_name"):
        ProgressFile("/nowhere", name)


@pytest.mark.parametrize(("content", "message"), [(json.dumps({"format_version": 2}), "format 2"), ("{", "damaged")])
def test_unreadable_progress_is_refused_and_kept(tmp_path, content, message):
    (tmp_path / "k.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Model(tmp_path).start()
    assert (tmp_path / "k.json").read_text() == content


def test_update_begun_by_the_first_release_is_finished(tmp_path):
    """It left c01 done, c02 failed, c03 updated but not yet rebooted, c04 in its tasks, and c05 draining."""
    shutil.copy(FIXTURES / "formats/maintenance-1.json", tmp_path / "k.json")
    names = [f"c0{number}" for number in range(1, 7)]
    slurm = Model(tmp_path, drains=dict.fromkeys(names[1:5], "rolling update [maintenance k]"), names=names)
    steps = slurm.start(names, cap=4)
    ready = steps.start_batch(slurm.folder)["ready"]
    assert {name: node["updated"] for name, node in ready.items()} == {
        "c02": False,
        "c03": True,
        "c04": False,
        "c05": False,
    }
    assert not steps.updated("c03", 1, "another boot", None)["reboot_due"]
    without_gpus = {"sockets": 2, "cores_per_socket": 4, "threads_per_core": 1, "memory_mb": 16000}
    with pytest.raises(RefusedError, match="has 0 gpu of 2"):
        steps.check("c03", without_gpus, None, 0)


@settings(max_examples=15)
@given(
    st.integers(1, 3), st.lists(st.tuples(st.sampled_from(["job", "end", "kill"]), st.sampled_from(NODES)), max_size=12)
)
def test_whatever_jobs_and_interruptions_do_each_node_is_done_once_within_the_cap(tmp_path_factory, cap, events):
    slurm = Model(tmp_path_factory.mktemp("state"), drains={"n3": "fan"})
    steps, done = slurm.start(cap=cap), []
    for event, name in [*events, *(("end", name) for name in NODES * 2)]:
        if event == "end":
            slurm.busy.pop(name, None)
        elif event == "job" and name not in slurm.drains:
            slurm.busy[name] = "UNLIMITED"
        ready = slurm.ready(steps)
        assert not set(ready) & set(slurm.busy)
        if event == "kill":
            steps, ready = slurm.start(cap=cap), []
        for node in ready:
            steps.done(node)
        done += ready
    assert sorted(done) == ["n1", "n2", "n4", "n5"]
    assert slurm.most_drained <= cap
    assert slurm.drains == {"n3": "fan"}


def test_node_that_is_drained_for_a_fault_while_it_waits_keeps_only_that_reason(tmp_path):
    slurm = Model(tmp_path, busy={"n2": "UNLIMITED"})
    steps = slurm.start(["n1", "n2"])
    assert slurm.ready(steps) == ["n1"]
    slurm.drains["n2"] += "; bad DIMM [slurm_node]"
    steps.done("n1")
    assert steps.end()["summary"]["left_alone"] == "n2"
    assert slurm.drains == {"n2": "bad DIMM [slurm_node]"}
