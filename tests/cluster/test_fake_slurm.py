"""The fake Slurm of the unit tests answers as the real one does, after the same events."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import CommandError
from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Runner
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.guards import (
    guarded_settings,
    known_workload,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.losses import at_risk
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.client import SlurmClient
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import parse_release
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.sandbox import wait_until
from tests.support.fake_slurm import FATAL, FakeSlurm

KEEP = "ReconfigFlags=KeepPartState\n"
PARTITIONS = ["PartitionName=main Nodes=ALL Default=YES", "PartitionName=side Nodes=ALL"]


class Both:
    """A real controller and a fake one, which read the same file."""

    def __init__(self, real):
        self.real, self.path = real, real.etc / "slurm.conf"
        self.fake = FakeSlurm(self.path, parse_release(real.release))
        self.clients = SlurmClient(Runner(str(real.bin_dir))), self.fake.client()
        self.fake.start()

    def edit(self, old, new):
        assert old in self.path.read_text()
        self.path.write_text(self.path.read_text().replace(old, new, 1))

    def add(self, line):
        self.edit("ClusterName", f"{line.strip()}\nClusterName")

    def restart(self):
        self.real.stop_daemon("slurmctld")
        self.real.start_daemon("slurmctld")
        self.fake.stop()
        self.fake.start()

    def ask(self, question):
        """The real answer, which the fake must give too."""
        answers = []
        for client in self.clients:
            try:
                answers.append(question(client))
            except CommandError:
                answers.append("fails")
        assert answers[0] == answers[1]
        return answers[0]

    def states(self):
        return self.ask(lambda client: {partition.name: partition.state for partition in client.partitions()})

    def workload(self):
        def read(client):
            work, guarded = known_workload(client.situation()), guarded_settings(client.settings())
            settings = {key: value for key, value in guarded.items() if "none" not in (value or "none")}
            return settings, set(work.busy_nodes), work.busy_partitions, work.owners

        return self.ask(read)[1:]


@pytest.fixture
def both(release):
    with SlurmCluster(release) as real:
        settings = {"MessageTimeout": 2}
        real.configure(settings, nodes={"c01": None, "c02": None}, lines=PARTITIONS, accounting=False)
        yield Both(real.start())


def test_state_set_by_hand_outlives_only_what_keeps_it(both, release):
    def close():
        both.ask(lambda client: client.set_partition_state("side", "DOWN"))
        assert both.states() == {"main": "UP", "side": "DOWN"}

    close()
    both.ask(lambda client: client.reconfigure())
    assert both.states()["side"] == "UP"
    both.add(KEEP)
    both.restart()
    close()
    both.edit("=main ", "=main State=DRAIN ")
    both.ask(lambda client: client.reconfigure())
    assert both.states() == {"main": "UP", "side": "DOWN"}
    both.restart()
    assert both.states() == ({"main": "DRAIN", "side": "UP"} if release == "22.05" else {"main": "UP", "side": "DOWN"})
    both.edit(KEEP, "")
    both.restart()
    assert both.states() == {"main": "DRAIN", "side": "UP"}


def test_jobs_outlive_a_restart_but_not_their_partition_or_node(both):
    both.real.wait_for_job(both.real.submit("--nodelist=c02", "--no-requeue"), "RUNNING")
    both.real.submit("--partition=side", "--hold")
    both.fake.submit("main", "c02")
    both.fake.submit("side")
    both.restart()
    assert both.workload() == ({"c02"}, {"main", "side"}, {"root:"})
    both.edit(PARTITIONS[1], "")
    both.restart()
    assert both.workload() == ({"c02"}, {"main"}, {"root:"})
    both.edit("NodeName=c02", "#")
    both.restart()
    wait_until(lambda: not both.clients[0].jobs(), "the job to end")
    assert both.workload() == (set(), set(), set())


def test_drain_outlives_a_restart_but_a_job_not_a_change_of_cores_or_a_full_queue(both, release):
    both.real.wait_for_job(both.real.submit("--nodelist=c02", "--no-requeue"), "RUNNING")
    both.fake.submit("main", "c02")
    for _ in range(3):
        both.real.submit("--hold")
        both.fake.submit("main")
    both.ask(lambda client: client.drain(["c01"], "bad fan"))

    def kept(client):
        found = at_risk(client.situation())
        return sorted(found.jobs), found.drains

    both.add("MaxJobCount=4")
    both.restart()
    assert both.ask(kept) == (list("1234" if release == "22.05" else "123"), {"c01": "bad fan"})
    both.edit("Port=17002 Sockets=2 CoresPerSocket=4", "Port=17002 Sockets=2 CoresPerSocket=2")
    both.restart()
    assert "1" not in both.ask(kept)[0]


def test_controller_is_not_reached_on_another_port_nor_started_on_the_fatal_setting(both):
    assert both.ask(lambda client: client.controllers_up()) == [True]
    both.add("SlurmctldPort=7000")
    assert both.ask(lambda client: client.controllers_up()) == [False]
    both.edit("SlurmctldPort=7000", FATAL)
    assert both.ask(lambda client: client.reconfigure()) != "fails"
    wait_until(lambda: both.real.is_running(both.real.pids["slurmctld"]) == both.fake.running, both.real.logs)
    if both.ask(lambda client: client.controllers_up()) == [True]:
        both.real.stop_daemon("slurmctld")
    both.fake.start()
    assert both.real.attempt("timeout", "30", "slurmctld", "-D").returncode == 1
    assert not both.fake.running


def test_empty_database_has_the_same_rows(cluster):
    real, fake = SlurmClient(Runner(str(cluster.bin_dir))), FakeSlurm("", None).client()
    for query in ((["qos"], ["Name"]), (["assoc", "cluster=lab"], ["User", "Account"])):
        assert real.show(*query) == fake.show(*query)
