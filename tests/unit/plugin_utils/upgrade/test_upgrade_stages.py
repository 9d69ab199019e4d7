"""Whole runs against a model of the hosts, which raises when a step would do harm. A run can be killed at any step."""

import itertools
import shutil

import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import Controller
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.upgrade_progress import read_progress
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade.baseline import Baseline
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade.host_upgrade import Answer, UpgradeOptions
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.upgrade.workspace import Workspace
from ansible_collections.hpcops.cluster.plugins.plugin_utils._cluster_layout import ClusterLayout
from ansible_collections.hpcops.cluster.plugins.plugin_utils._upgrade import outcome, stages
from ansible_collections.hpcops.cluster.plugins.plugin_utils._upgrade.begin import begin
from ansible_collections.hpcops.cluster.plugins.plugin_utils._upgrade.decide import after, hosts_by_play, next_step
from ansible_collections.hpcops.cluster.plugins.plugin_utils._upgrade.window import read_version
from tests.support.paths import FIXTURES, ROOT

OLD, NEW = "24.11", "26.05"
GROUPS = {
    "slurm_controller": ["ctl1", "ctl2"],
    "slurm_database": ["db1"],
    "slurm_compute": ["n1", "n2", "n3"],
    "slurm_login": ["login1"],
}
HOSTS = [host for hosts in GROUPS.values() for host in hosts]
CORE = ["ctl1", "ctl2", "db1"]
# The plays as upgrade.yml has them.
PLAYS = [play["vars"]["__upgrade_play"] for play in yaml.safe_load((ROOT / "playbooks/upgrade.yml").read_text())]


def batches(play, run):
    hosts = {**hosts_by_play(run), "check": HOSTS, "end": CORE}.get(play, [])
    return [(play, batch) for batch in ([hosts[:1], hosts[1:]] if play == "nodes" else [hosts]) if batch]


class KilledError(Exception):
    pass


class Cluster:
    def __init__(self, fails=(), off=(), has_old_packages=True):
        self.fails, self.off, self.has_old_packages = set(fails), set(off), has_old_packages
        self.release = dict.fromkeys(HOSTS, OLD)
        self.database, self.running = OLD, dict.fromkeys(CORE, OLD)
        self.raised, self.has_backup, self.has_scheduled, self.progress = set(), False, False, None
        self.log, self.led_clusters = [], {"ctl1": "lab"}
        self.other_clusters = {}

    def run(self, kill_at=None, check_mode=False, version=NEW):
        """`kill_at` counts the moments before each step, after each of its hosts, and so before it is noted."""
        moments = itertools.count()
        controller = Controller("", self.release["ctl1"], "", False)
        run = begin(
            UpgradeOptions(version, 3600, False, False),
            ClusterLayout(GROUPS),
            HOSTS,
            controller,
            self.progress,
            check_mode,
        )
        for play, batch in (item for name in PLAYS for item in batches(name, run)):
            while step := next_step(run, play, batch):
                answers = {}
                for host in (None, *(host for host in step.hosts if host not in self.off)):
                    if host:
                        answers[host] = self._do(step.stage.action or step.stage.key, host)
                    if next(moments) == kill_at:
                        raise KilledError
                run = after(run, step, answers)
                self.progress = self.progress if check_mode else run.progress
        return run

    def is_on(self, release):
        daemons = [self.running.get(host) for host in CORE]
        return {*self.release.values(), *daemons, self.database} == {release} and not self.raised and not self.progress

    def _do(self, action, host):
        self.log.append(action)
        own = self.release[host]
        fails = (action in self.fails or host in self.fails) and action != "survey"
        if action == "survey":
            answer = Answer(release=own, needs_upgrade=own != NEW, has_old_packages=self.has_old_packages)
            return answer._replace(led_cluster=self.led_clusters.get(host, ""), other_clusters=self.other_clusters)
        if action in ("start_primary", "start_slurmdbd"):
            fails = fails and own == NEW
        if action == "convert":
            assert self.has_backup
            assert "db1" not in self.running
            self.database = "damaged" if fails else NEW
        if fails:
            verdict = "yes" if self.has_scheduled else "no"
            return Answer(f"{action} failed.", has_scheduled=verdict * (action == "start_primary"))
        self._change(action, host, own)
        return Answer(backup="lab-1" * (action == "backup"))

    def _change(self, action, host, own):
        if action in ("restore_state", "install_old", "restore_database"):
            assert not self.has_scheduled
        if action == "backup":
            self.has_backup = True
        elif action == "raise_timeouts":
            self.raised.add(host)
        elif action.startswith("restore_timeouts"):
            self.raised.discard(host)
        elif action.startswith("stop_"):
            assert action != "stop_primary" or "ctl2" not in self.running
            self.running.pop(host, None)
        elif action in ("install", "install_old"):
            assert host not in self.running
            self.release[host] = NEW if action == "install" else OLD
        elif action == "restore_database":
            assert "db1" not in self.running
            self.database = OLD
        elif action.startswith("start_"):
            assert self.database == own
            assert action != "start_primary" or self.running.get("db1") == own
            assert host != "ctl2" or "ctl1" in self.running
            self.running[host] = own
            self.has_scheduled |= action == "start_primary" and own == NEW
        elif action == "upgrade_host":
            assert self.running["ctl1"] == NEW
            assert "ctl1" in self.raised
            self.release[host] = NEW


def killed_at_each_moment(**faults):
    for moment in itertools.count():
        cluster = Cluster(**faults)
        try:
            cluster.run(kill_at=moment)
        except KilledError:
            yield cluster
        else:
            assert moment > 20
            return


def test_order_is_schedmds():
    cluster = Cluster()
    run = cluster.run()
    order = ["rehearse_database", "backup", "raise_timeouts", "convert", "start_slurmdbd", "start_primary"]
    order += ["upgrade_host", "restore_timeouts", "confirm"]
    assert [action for action in dict.fromkeys(cluster.log) if action in order] == order
    assert cluster.is_on(NEW)
    assert outcome.summary(run) == ["The cluster has Slurm 26.05. The backup from before the upgrade is lab-1."]


def test_primary_controller_of_another_cluster_is_not_upgraded_as_a_backup():
    cluster = Cluster()
    cluster.led_clusters["ctl2"] = "physics"
    assert "ClusterName is lab on ctl1, and physics on ctl2." in outcome.failure(cluster.run())
    assert set(cluster.log) <= {"survey", "discard"}


def test_other_cluster_on_the_slurmdbd_must_be_inside_the_window():
    """slurm_protocol_common.h gives 23.02 the protocol version 39, and 24.11 the version 42."""
    cluster = Cluster()
    cluster.other_clusters = {"old": 39 << 8, "recent": 42 << 8}
    failure = outcome.failure(cluster.run())
    assert "The cluster old shares this slurmdbd, and its Slurm 23.02 does not work" in failure
    assert "recent" not in failure
    assert set(cluster.log) <= {"survey", "discard"}


def test_run_that_is_killed_at_any_moment_is_completed_by_the_next():
    for cluster in killed_at_each_moment():
        assert outcome.failure(cluster.run()) == ""
        assert cluster.is_on(NEW)


@pytest.mark.parametrize("failing", ["convert", "install", "start_slurmdbd", "start_primary"])
def test_failure_before_the_new_controller_goes_back_also_after_a_kill(failing):
    for cluster in killed_at_each_moment(fails=[failing]):
        failure = outcome.failure(cluster.run())
        assert f"{failing} failed. The cluster is back on Slurm 24.11" in failure
        assert cluster.is_on(OLD)


def test_failed_conversion_leaves_the_controllers_running():
    cluster = Cluster(fails=["convert"])
    cluster.run()
    assert {"stop_backup", "stop_primary", "stop_core", "install_old"}.isdisjoint(cluster.log)


def test_nothing_goes_back_once_the_new_controller_has_run():
    tried = 0
    for cluster in killed_at_each_moment():
        if cluster.has_scheduled and "restore_timeouts" not in cluster.log:
            tried += 1
            cluster.fails = {"start_primary", "start_daemons", "upgrade_host", "restore_timeouts"}
            assert "The new release is in use, so there is no rollback" in outcome.failure(cluster.run())
            cluster.fails = set()
            cluster.run()
            assert cluster.is_on(NEW)
    assert tried > 5


def test_without_the_old_packages_a_failed_controller_waits_to_be_mended():
    cluster = Cluster(fails=["start_primary"], has_old_packages=False)
    assert "is not finished" in outcome.failure(cluster.run())
    assert "restore_database" not in cluster.log


def test_failed_batch_stops_the_next_and_keeps_the_timeouts_raised():
    cluster = Cluster(fails=["n1"])
    assert "n1: upgrade_host failed" in outcome.failure(cluster.run())
    assert (cluster.release["n2"], cluster.raised) == (OLD, {"ctl1", "ctl2"})


def test_node_that_is_off_is_named_and_done_by_a_later_run():
    cluster = Cluster(off=["n2"])
    assert outcome.left_behind(cluster.run()) == ["Not reached, or left out: n2. Run upgrade.yml again for them."]
    cluster.off, cluster.log = set(), []
    cluster.run()
    assert cluster.is_on(NEW)
    assert {"backup", "stop_slurmdbd", "stop_primary"}.isdisjoint(cluster.log)


@pytest.mark.parametrize("faults", [{"off": ["ctl2"]}, {"fails": ["rehearse_database"]}, {"fails": ["backup"]}])
def test_what_fails_before_the_first_change_changes_nothing(faults):
    cluster = Cluster(**faults)
    assert outcome.failure(cluster.run()).startswith("Nothing was changed.")
    assert cluster.is_on(OLD)


def test_check_mode_stops_after_the_rehearsal():
    cluster = Cluster()
    cluster.run(check_mode=True)
    assert set(cluster.log) == {"survey", "rehearse_state", "rehearse_database", "discard"}


def test_unfinished_upgrade_comes_before_another():
    cluster = Cluster(fails=["n1"])
    cluster.run()
    with pytest.raises(RefusedError, match=r"upgrade_version=26\.05 first"):
        cluster.run(version="26.11")


def test_keys_of_the_stages_differ():
    every = [*stages.CORE, *stages.AFTER_CORE, *stages.BATCHES, *stages.END, *stages.BACK]
    assert len({stage.key for stage in every}) == len(every)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("22.05", "24.11", "Go through 23.11 first"),
        ("22.05", "26.05", "Go through 23.11, then 25.05 first"),
        ("24.05", "26.05", "Go through 25.11 first"),
        ("24.11", "24.05", "cannot be downgraded"),
    ],
)
def test_step_outside_the_window_names_the_way(old, new, words):
    cluster = Cluster()
    cluster.release["ctl1"] = old
    with pytest.raises(RefusedError, match=words):
        cluster.run(version=new)


def test_version_as_users_type_it():
    assert list(map(read_version, (26.05, " 26.05.3\n", "v24.11"))) == ["26.05", "26.05.3", "24.11"]
    for wrong in (None, "", "latest", "26.5", "25.03", 26):
        with pytest.raises(InputError, match="upgrade_version"):
            read_version(wrong)


def test_upgrade_that_the_released_collection_left_unfinished_is_completed(tmp_path):
    stored = FIXTURES / "formats/interrupted-upgrade-1"
    shutil.copy(stored / "progress.json", tmp_path / ".hpcops-upgrade.json")
    notes = Workspace(str(stored)).notes
    assert (notes.database, list(Baseline.from_dict(notes.before).must_remain.jobs)) == ("converted", ["2"])
    progress = read_progress(str(tmp_path))
    controller, groups = Controller("", OLD, "", False), {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"]}
    options = UpgradeOptions("24.11.99", 3600, False, False)
    run, taken = begin(options, ClusterLayout(groups), ["ctl1"], controller, progress, False), []
    for phase in PLAYS:
        while step := next_step(run, phase, ["ctl1"]):
            taken.append(step.stage.key)
            run = after(run, step, {"ctl1": Answer()})
    assert taken == [
        "install",
        "start_slurmdbd",
        "start_primary",
        "start_daemons",
        "restore_timeouts",
        "confirm",
        "clean",
    ]
    assert run.ended.backup == "lab-20270102T103755Z"
