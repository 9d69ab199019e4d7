"""Guards, the journal and rollback, on a fake Slurm."""

import json
import re
import shutil

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change import controller
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.plan import LeftOut
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.registration import await_registration
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.managed_file import ManagedFile
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.settings import Release
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.trial.area import NoRehearsalError
from tests.support.lab import CLOSED, FATAL, MAIN, NODES, THIS_RUN
from tests.support.paths import FIXTURES
from tests.support.planning import declared


def no_rehearsal(*_):
    raise NoRehearsalError("it cannot")


class TestGuards:
    @pytest.mark.parametrize(
        ("change", "entry"),
        [
            ({"slurm_partitions": [MAIN]}, "remove_partition:closed"),
            ({"nodes": {"n2": declared()}, "slurm_partitions": [MAIN, {**CLOSED, "Nodes": "n2"}]}, "remove_node:n1"),
        ],
    )
    def test_what_is_refused_does_lose_a_job_once_it_is_allowed(self, lab, change, entry):
        assert "would end the jobs" in lab.refusal(lab.plan(**change))
        assert not lab.run(lab.plan(**change, slurm_allow=entry)).error
        assert len(lab.slurm.lost_jobs) == 1

    @pytest.mark.parametrize(
        ("change", "entry"),
        [
            ({"nodes": {**NODES, "n1": declared(cores_per_socket=4)}}, "change_node:n1"),
            ({"slurm_cluster_name": "other"}, "ClusterName"),
            ({"config": {"StateSaveLocation": "/elsewhere"}}, "StateSaveLocation"),
            ({"config": {"SlurmdSpoolDir": "/elsewhere"}}, "SlurmdSpoolDir"),
            ({"config": {"SelectType": "select/linear"}}, "SelectType"),
            ({"config": {"AuthType": "auth/none"}}, "AuthType"),
        ],
    )
    def test_refusal_offers_one_override_and_the_named_entry_lifts_it_too(self, lab, change, entry):
        refusal = lab.refusal(lab.plan(**change, slurm_allow="change_node:n2 partial"))
        (offered,) = re.findall(r'"(\S+)" to slurm_allow', refusal)
        assert lab.stage(lab.plan(**change, slurm_allow=offered), check_mode=True).pending
        assert lab.stage(lab.plan(**change, slurm_allow=entry)).pending

    def test_files_that_changed_since_the_survey_are_not_replaced(self, lab):
        assert "changed during this run" in lab.refusal(lab.plan(), surveyed={"slurm.conf": "another"})

    def test_node_that_has_lost_a_device_holds_up_only_what_its_slurmd_would_read(self, lab):
        lab.slurm.drains.clear()
        lost = {"lost_devices": {"n2": "/dev/nvidia1"}}
        assert "n2 has lost /dev/nvidia1" in lab.refusal(lab.plan(config={"KillWait": 5}), **lost)
        assert not lab.stage(lab.plan(), **lost).pending
        assert lab.stage(lab.plan(config={"KillWait": 5}, slurm_allow="change_node:n2"), **lost).pending

    def test_drained_node_that_has_lost_a_device_holds_up_a_change_only_while_it_has_jobs(self, lab):
        lab.slurm.drains["n1"] = "lost a GPU"
        plan = lab.plan(config={"KillWait": 5})
        assert "n1 has lost /dev/nvidia1" in lab.refusal(plan, lost_devices={"n1": "/dev/nvidia1"})
        assert lab.stage(plan, lost_devices={"n2": "/dev/nvidia1"}).pending

    def test_preview_for_hosts_that_are_yet_to_be_prepared_writes_no_journal(self, lab):
        assert lab.stage(lab.plan(config={"KillWait": 5}), is_preview=True).has_lock
        assert lab.files() == lab.before

    def test_idle_node_may_go(self, lab):
        assert not lab.run(lab.plan({"n1": declared()})).error
        assert list(lab.slurm.nodes) == ["n1"]
        lab.assert_unharmed()

    def test_without_a_rehearsal_a_stopped_controller_may_have_jobs_anywhere(self, lab):
        lab.slurm.running = False
        lab.rehearse = no_rehearsal
        assert "n2 may have jobs (slurmctld does not answer" in lab.refusal(lab.plan({"n1": declared()}))

    def test_enforcement_needs_an_account_for_each_job(self, lab):
        change = {"slurm_enforce_limits": True, "config": {"AccountingStorageType": "accounting_storage/slurmdbd"}}
        assert "while ann have jobs and no such account" in lab.refusal(lab.plan(**change))
        plan = lab.plan(**change, slurm_accounts=[{"name": "physics", "users": ["ann"]}])
        assert not lab.run(plan).error

    def test_partitions_qos_must_be_declared_or_stored(self, lab):
        change = {
            "slurm_partitions": [{**MAIN, "QOS": "Long"}, CLOSED],
            "config": {"AccountingStorageType": "accounting_storage/slurmdbd"},
        }
        assert 'Partition "main" names the QOS long' in lab.refusal(lab.plan(**change))
        assert lab.stage(lab.plan(**change, slurm_qos=["long"]), check_mode=True).pending
        lab.slurm.database["qos"].append(["long"])
        assert lab.stage(lab.plan(**change)).pending

    def test_allowed_qos_must_be_there_too_from_25_11(self, lab):
        plan = lab.plan(
            config={"AccountingStorageType": "accounting_storage/slurmdbd"},
            slurm_partitions=[{**MAIN, "AllowQos": "normal,long"}, {**CLOSED, "AllowQos": "ALL"}],
        )
        assert lab.stage(plan, check_mode=True).pending
        lab.slurm.release = Release(25, 11)
        assert re.findall(r"names the QOS (\w+)", lab.refusal(plan)) == ["long"]

    def test_limit_may_leave_out_only_daemons_that_the_change_does_not_need(self, lab):
        left_out = LeftOut(False, "n2", "n2", [])
        grown = lab.plan({**NODES, "n3": declared()})
        assert "needs the daemons of n2" in lab.refusal(grown._replace(left_out=left_out))
        assert "Add slurm_controller" in lab.refusal(grown._replace(left_out=LeftOut(True, "head", "", ["head"])))
        assert lab.stage(lab.plan(config={"KillWait": 5})._replace(left_out=left_out)).pending

    def test_job_that_starts_after_the_check_is_not_lost(self, lab):
        plan = lab.plan({"n1": declared()})
        action = lab.stage(plan).action
        lab.slurm.submit("main", "n2")
        outcome = lab.step(controller.stop, plan) if "all" in action else lab.step(controller.activate, plan, action)
        assert "n2 has jobs" in outcome.error
        assert (lab.slurm.events, lab.files()) == ([], lab.before)


class TestActions:
    @pytest.mark.parametrize(
        ("config", "events"),
        [
            ({"KillWait": 5}, ["reconfigure"]),
            ({"KillWait": 5, "ReconfigFlags": None}, ["reconfigure"]),
            # The last one makes slurmctld's copy of slurm.conf the file again, without the state written in.
            ({"AuthAltParameters": "disable_token_creation"}, ["stop", "start", "reconfigure"]),
            ({"CommunicationParameters": "block_null_hash"}, ["stop", "start", "reconfigure"]),
        ],
    )
    def test_closed_partition_never_opens(self, lab, config, events):
        plan = lab.plan(config=config)
        assert not lab.run(plan).error
        assert (lab.slurm.events, lab.files()["slurm.conf"]) == (events, plan.slurm_conf)
        lab.assert_unharmed()

    def test_state_that_the_inventory_changes_is_taken(self, lab):
        lab.run(lab.plan(slurm_partitions=[{**MAIN, "State": "DRAIN"}, CLOSED]))
        assert lab.slurm.states == {"main": "DRAIN", "closed": "DOWN"}

    def test_check_mode_and_an_unchanged_plan_touch_nothing(self, lab):
        assert lab.stage(lab.plan(config={"KillWait": 5}), check_mode=True).action == "reconfigure"
        assert (
            lab.step(controller.stage, lab.plan(), controller.Staging(THIS_RUN, {}, {}, False, False), False)[1]
            is False
        )
        assert lab.slurm.rehearsals == 1
        assert (lab.files(), lab.slurm.events) == (lab.before, [])

    @pytest.mark.parametrize(
        ("action", "events"),
        [("nothing", []), ("reconfigure", ["reconfigure"]), ("restart slurmctld", ["stop", "start", "reconfigure"])],
    )
    def test_other_file_takes_the_action_that_it_names(self, lab, action, events):
        plan = lab.plan()
        lab.run(plan._replace(files=[*plan.files, ManagedFile("sub/other", "text\n", 0o750, on_change=action)]))
        assert lab.slurm.events == events
        assert (lab.folder / "sub/other").stat().st_mode & 0o777 == 0o750

    def test_node_that_does_not_register_is_named(self, lab):
        assert await_registration(lab.slurm.client(), ["n1", "n2"], 0)[0] == []
        assert await_registration(lab.slurm.client(), ["n1", "n9"], 0)[1].startswith("n9 have not registered")


class TestRollback:
    @pytest.mark.parametrize("config", [FATAL, {**FATAL, "CommunicationParameters": "block_null_hash"}])
    def test_controller_that_fails_gets_the_previous_files_back(self, lab, config):
        plan = lab.plan(config=config)
        outcome = lab.run(plan._replace(files=[*plan.files, ManagedFile("new.conf", "new\n")]))
        assert outcome.error.endswith("The previous files are back, and the controller runs on them.")
        assert outcome.goes_back
        assert lab.files() == lab.before
        lab.assert_unharmed()

    def test_previous_files_that_fail_too_leave_the_journal(self, lab):
        with (lab.folder / "slurm.conf").open("a") as file:
            file.write("JobSubmitPlugins=lua\n")
        outcome = lab.run(lab.plan(config={**FATAL, "CommunicationParameters": "block_null_hash"}))
        assert "THE CONTROLLER IS NOT HEALTHY" in outcome.error
        assert (lab.folder / ".hpcops-change.json").exists()

    def test_first_configuration_has_nothing_to_go_back_to(self, lab):
        shutil.rmtree(lab.folder)
        lab.slurm.running = False
        outcome = lab.run(lab.plan(config=FATAL))
        assert outcome == ("slurmctld has stopped. There is no earlier configuration to roll back to.", False, True, {})

    def test_adoption_that_is_undone_leaves_the_file_the_sites(self, lab):
        theirs = lab.before["slurm.conf"].partition("\n")[2]
        (lab.folder / "slurm.conf").write_text(theirs)
        lab.options = lab.options._replace(adopt=True)
        assert lab.run(lab.plan(config=FATAL)).error
        assert lab.files() == {**lab.before, "slurm.conf": theirs, "slurm.conf.before-hpcops": theirs}
        lab.options = lab.options._replace(adopt=False)
        with pytest.raises(RefusedError, match="did not write"):
            lab.stage(lab.plan())


class TestJournal:
    def kill_after_stop(self, lab):
        plan = lab.plan(config={"CommunicationParameters": "block_null_hash"})
        lab.stage(plan)
        lab.step(controller.stop, plan)
        assert not lab.slurm.running
        return plan

    def test_next_run_finishes_a_killed_one(self, lab):
        plan = self.kill_after_stop(lab)
        assert "an earlier run was left unfinished" in lab.stage(plan).summary
        assert not lab.run(plan).error
        assert lab.slurm.settings["CommunicationParameters"] == "block_null_hash"
        lab.assert_unharmed()

    def test_files_that_a_killed_run_wrote_are_not_taken_for_good_ones(self, lab):
        plan = lab.plan(config=FATAL)
        lab.stage(plan)
        (lab.folder / "slurm.conf").write_text(plan.slurm_conf)
        assert lab.run(plan).error
        assert lab.files() == lab.before
        lab.assert_unharmed()

    def test_it_has_a_version_and_is_its_owners_alone(self, lab):
        self.kill_after_stop(lab)
        path = lab.folder / ".hpcops-change.json"
        assert (json.loads(path.read_text())["format_version"], path.stat().st_mode & 0o777) == (3, 0o600)

    @pytest.mark.parametrize("name", ["change-unversioned.json", "change-1.json", "change-2.json", "change-3.json"])
    def test_stored_journal_brings_back_its_files_and_closed_partition(self, lab, name):
        shutil.copy(FIXTURES / "formats" / name, lab.folder / ".hpcops-change.json")
        stored = json.loads((FIXTURES / "formats" / name).read_text())
        lab.slurm.running = False
        lab.slurm.states.clear()
        assert lab.run(lab.plan(config=FATAL, slurm_allow="StateSaveLocation")).goes_back
        assert lab.files()["slurm.conf"] == stored["previous"]["slurm.conf"]
        lab.assert_unharmed()

    @pytest.mark.parametrize(
        ("text", "cause"), [("{", "is damaged"), ("[]", "is damaged"), ('{"format_version": 4}', "from a later")]
    )
    def test_one_that_cannot_be_read_stops_the_run(self, lab, text, cause):
        (lab.folder / ".hpcops-change.json").write_text(text)
        with pytest.raises(InputError, match=cause):
            lab.stage(lab.plan())
