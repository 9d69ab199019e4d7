"""Changes that a rehearsal refuses, on a fake Slurm."""

import copy
import os
import re
from types import SimpleNamespace

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change import controller, saving
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.losses import AtRisk, in_words, lost
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.situation import JobState, Reservation, Situation
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.area import NoRehearsalError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.output import cause_of_failure
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.rehearsal import Seen
from tests.support.fake_slurm import FakeClient
from tests.support.lab import CLOSED, MAIN
from tests.support.planning import declared

HARMLESS = {"config": {"KillWait": 5}}
WITHOUT_CLOSED = {"slurm_partitions": [MAIN]}


def entry_in(refusal):
    return re.search(r'add "(change:\w+)" to slurm_allow', refusal)[1]


def test_entry_allows_its_change_once_and_no_other(lab):
    refusal = lab.refusal(lab.plan(**WITHOUT_CLOSED))
    assert "loses the job 2 (root, pending)." in refusal
    entry = entry_in(refusal)
    assert entry_in(lab.refusal(lab.plan(**WITHOUT_CLOSED, **HARMLESS, slurm_allow=entry))) != entry
    assert not lab.run(lab.plan(**WITHOUT_CLOSED, slurm_allow=entry)).error
    assert "The change loses the job 2 (root, pending)." in lab.warnings
    assert not lab.run(lab.plan(slurm_allow=entry)).error
    lab.slurm.submit("closed")
    lab.before, lab.slurm.events = lab.files(), []
    assert "loses the job 3 " in lab.refusal(lab.plan(**WITHOUT_CLOSED, slurm_allow=entry))


def test_entry_is_still_valid_after_a_killed_run(lab):
    plan = lab.plan(**WITHOUT_CLOSED, slurm_allow=entry_in(lab.refusal(lab.plan(**WITHOUT_CLOSED))))
    lab.stage(plan)
    (lab.folder / "slurm.conf").write_text(plan.slurm_conf)
    assert not lab.run(plan).error


def test_entry_for_one_loss_does_not_cover_another(lab):
    plan = lab.plan({"n2": declared()}, **WITHOUT_CLOSED, slurm_allow="remove_partition:closed")
    assert "loses the job 1 (ann, running)." in lab.refusal(plan)


def test_removed_nodes_own_drain_is_only_a_warning(lab):
    assert not lab.run(lab.plan({"n1": declared()})).error
    assert 'The change loses the drain of n2 ("bad fan").' in lab.warnings


def test_removal_of_a_partition_created_with_scontrol_gets_a_warning(lab):
    lab.slurm.states["urgent"] = "UP"
    lab.run(lab.plan(**HARMLESS))
    assert "urgent" not in lab.slurm.states
    assert lab.warnings[-1].startswith("The change undoes what was set with scontrol: the partition urgent.")


def test_change_of_a_busy_node_that_slurm_takes_well_is_not_refused(lab):
    assert not lab.run(lab.plan({"n1": declared(threads_per_core=2), "n2": declared()})).error


def test_stopped_controllers_state_is_rehearsed_whatever_change_stopped_it(lab):
    killed = lab.plan(config={"CommunicationParameters": "block_null_hash"})
    lab.stage(killed)
    lab.step(controller.stop, killed)
    lab.before, lab.slurm.events = lab.files(), []
    assert "loses the job 2 " in lab.refusal(lab.plan(**WITHOUT_CLOSED))


def test_without_a_rehearsal_the_run_says_so_and_every_job_counts(lab):
    def cannot(*_):
        raise NoRehearsalError("that needs munged")

    lab.rehearse = cannot
    assert "n1 has jobs" in lab.refusal(lab.plan({"n1": declared(threads_per_core=2), "n2": declared()}))
    assert not lab.run(lab.plan(**HARMLESS)).error
    assert lab.warnings[-1].startswith("No rehearsal ran, since that needs munged.")


def test_controller_that_would_not_start_on_its_state_cannot_be_allowed(lab):
    lab.rehearse = lambda *sides: lab.slurm.rehearse(*sides)._replace(new=Seen(None, ["slurmctld: fatal: bad state"]))
    refusal = lab.refusal(lab.plan(**HARMLESS))
    assert refusal.endswith("does not start on the new files and its saved state. It says: fatal: bad state.")


def test_job_that_has_ended_is_no_loss_though_the_saved_state_has_it(lab):
    saved = copy.deepcopy(lab.slurm)
    lab.rehearse = saved.rehearse
    lab.slurm.jobs[1] = lab.slurm.jobs[1]._replace(state="CANCELLED")
    assert "loses the job 1 (ann, running)." in lab.refusal(lab.plan({"n2": declared()}, **WITHOUT_CLOSED))


def test_change_that_loses_nothing_needs_one_rehearsal(lab):
    starts = []
    lab.rehearse = lambda olds, *others: starts.append(len(olds) + 1) or lab.slurm.rehearse(olds, *others)
    lab.stage(lab.plan(config={"CommunicationParameters": "block_null_hash"}))
    assert starts == [1]


class TestPreemption:
    def plan(self, lab, mode, tier=9, nodes="n1", **variables):
        config = {"PreemptType": "preempt/partition_prio", "PreemptMode": mode}
        partitions = [MAIN, {**CLOSED, "PriorityTier": tier, "Nodes": nodes}]
        return lab.plan(config=config, slurm_partitions=partitions, **variables)

    def let_a_job_wait(self, lab):
        lab.slurm.jobs[1] = lab.slurm.jobs[1]._replace(reason="Resources")

    @pytest.mark.parametrize("mode", ["CANCEL", "REQUEUE"])
    def test_is_refused_where_a_waiting_job_would_take_a_running_ones_nodes(self, lab, mode):
        self.let_a_job_wait(lab)
        refusal = lab.refusal(self.plan(lab, mode))
        assert "wait in the partition closed preempt the job 1 (ann, running)" in refusal
        assert not lab.run(self.plan(lab, mode, slurm_allow=entry_in(refusal))).error
        assert not lab.run(self.plan(lab, mode, tier=10)).error, "it could do so before"

    @pytest.mark.parametrize("other", [{"mode": "SUSPEND,GANG"}, {"tier": 1}, {"nodes": "n2"}])
    def test_is_not_where_it_ends_no_job(self, lab, other):
        self.let_a_job_wait(lab)
        assert lab.stage(self.plan(lab, **{"mode": "CANCEL", **other})).pending

    def test_is_not_for_a_job_that_is_held(self, lab):
        lab.slurm.jobs[1] = lab.slurm.jobs[1]._replace(reason="JobHeldUser")
        assert lab.stage(self.plan(lab, "CANCEL")).pending


class TestSavedState:
    def without_last_job(self, lab, times):
        def rehearse(*sides):
            rehearsal = lab.slurm.rehearse(*sides)
            for seen in (*rehearsal.olds, rehearsal.new) if lab.slurm.rehearsals <= times else ():
                del seen.situation.jobs["2"]
            return rehearsal

        lab.slurm.rehearsals, lab.rehearse = 0, rehearse

    def test_stale_one_is_saved_and_rehearsed_again(self, lab):
        self.without_last_job(lab, times=1)
        assert (
            "A rehearsal lost nothing (jobs: 2, drains: 1, reservations: 0)." in lab.stage(lab.plan(**HARMLESS)).summary
        )
        assert lab.slurm.rehearsals == 2

    def test_job_that_no_start_would_bring_back_is_a_loss(self, lab):
        self.without_last_job(lab, times=3)
        assert "loses the job 2 " in lab.refusal(lab.plan(**HARMLESS))

    @pytest.mark.parametrize("log", [[], ["slurmctld: Recovered state of reservation repair"]])
    def test_reservation_that_is_missing_is_stale_unless_the_isolation_dropped_it(self, lab, monkeypatch, log):
        def rehearse(*sides):
            rehearsal = lab.slurm.rehearse(*sides)
            return rehearsal._replace(new=rehearsal.new._replace(log=log))

        live = lab.slurm.situation()._replace(reservations={"repair": Reservation("n2", "", [], 0)})
        monkeypatch.setattr(FakeClient, "situation", lambda _: live)
        lab.rehearse = rehearse
        if log:
            lab.stage(lab.plan(**HARMLESS))
            assert lab.warnings[-1] == "A rehearsal cannot tell whether the change keeps the reservation repair."
        else:
            assert "is stale: it lacks the reservation repair" in lab.refusal(lab.plan(**HARMLESS))

    @pytest.mark.parametrize("is_made_anew", [True, False])
    def test_reservation_that_is_gone_since_the_last_save_is_no_loss(self, lab, monkeypatch, is_made_anew):
        now = {"repair": Reservation("n2", "main", [], 0)} if is_made_anew else {}
        saves, ask_to_save = [], FakeClient.ask_to_save

        def rehearse(*sides):
            rehearsal, is_saved = lab.slurm.rehearse(*sides), saves and is_made_anew
            for old in rehearsal.olds:
                old.situation.reservations.update(now if is_saved else {"repair": Reservation("n2", "gone", [], 0)})
            rehearsal.new.situation.reservations.update(now if is_saved else {})
            return rehearsal

        live = lab.slurm.situation()._replace(reservations=now)
        monkeypatch.setattr(FakeClient, "situation", lambda _: live)
        monkeypatch.setattr(FakeClient, "ask_to_save", lambda *words: saves.append(ask_to_save(*words)))
        monkeypatch.setattr(saving, "has_just_saved", lambda _: True)
        lab.rehearse = rehearse
        assert "A rehearsal lost nothing" in lab.stage(lab.plan(**HARMLESS)).summary

    def test_controller_that_does_not_save_stops_the_run(self, lab, monkeypatch):
        monkeypatch.setattr(FakeClient, "ask_to_save", lambda *_: None)
        os.utime(lab.state / "job_state", (0, 0))
        lab.options = lab.options._replace(timeout=0)
        assert "it did not write job_state" in lab.refusal(lab.plan(**HARMLESS))

    @pytest.mark.parametrize(
        ("disk", "cause"),
        [({"f_bavail": 0}, "full"), ({"f_favail": 0}, "full"), ({"f_flag": os.ST_RDONLY}, "read-only")],
    )
    def test_disk_that_takes_no_save_stops_the_run(self, lab, monkeypatch, disk, cause):
        roomy = {"f_bavail": 9, "f_frsize": 4096, "f_blocks": 99, "f_files": 99, "f_favail": 9, "f_flag": 0}
        monkeypatch.setattr("os.statvfs", lambda _: SimpleNamespace(**{**roomy, **disk}))
        assert f" is {cause}" in lab.refusal(lab.plan(**HARMLESS))


@pytest.mark.parametrize(
    ("before", "after", "is_lost"),
    [
        (Reservation("n[1-2]", "", ["MAINT"], 0), "n1", True),
        (Reservation("n[1-2]", "", ["REPLACE"], 0), "n[3-4]", False),
        (Reservation("n[1-2]", "", ["MAINT", "ALL_NODES"], 0), "n1", False),
    ],
)
def test_reservation_is_lost_with_a_node_that_it_named(before, after, is_lost):
    now = Situation({}, {}, {"r": before._replace(nodes=after)}, {})
    assert bool(lost(AtRisk({}, {}, {"r": before}), now)) == is_lost


def test_many_jobs_are_named_by_the_first_ten_and_the_users_of_the_rest():
    jobs = {
        str(n): JobState(
            str(n), str(n), f"u{n % 2}", "", "p", "RUNNING" if n == 5000 else "PENDING", "", "", "", "", "0"
        )
        for n in range(1, 5001)
    }
    words = in_words(AtRisk(jobs, {}, {}))
    assert words.startswith("the jobs 5000 (u0, running), 1 (u1, pending), ")
    assert words.endswith(", 9 (u1, pending) and 4,990 more of u0, u1")


def test_refusal_starts_with_the_real_error():
    # As Slurm 22.05.8 logs it.
    log = [
        "slurmctld: Not running as root. Can't drop supplementary groups",
        "slurmctld: error: Job accounting information gathered, but not stored",
        "slurmctld: error:  mpi/pmix_v4: init: (null) [0]: mpi_pmix.c:195: pmi/pmix: can not load PMIx library",
        "slurmctld: error: switch top has both child switches and nodes",
        "slurmctld: fatal: something wrong with opening/reading topology.conf: Invalid argument",
    ]
    assert cause_of_failure(log) == " | ".join(line.removeprefix("slurmctld: ") for line in log[3:])
