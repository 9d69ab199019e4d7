"""The order of restarts is that of "What process should I follow to add nodes to Slurm?" in Slurm's FAQ."""

import dataclasses

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.results import (
    HostResult,
    Outcome,
    Problem,
    Review,
)
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.managed_file import ManagedFile, checksum
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import Controller, FileState
from ansible_collections.hpcops.cluster.plugins.plugin_utils._steps.decide import (
    decide,
    failure,
    warning_of_hosts_left_behind,
)
from ansible_collections.hpcops.cluster.plugins.plugin_utils._steps.scope import find_scope
from ansible_collections.hpcops.cluster.plugins.plugin_utils._steps.step import Observed
from tests.support.planning import FILES_ONLY, MANAGED, READY, declared, planned, surveyed

PLAN = planned({"n1": declared(), "n2": declared()})._replace(must_register={"n1": "n1", "n2": "n2"})
ROLES = {"head": ["primary"], "spare": ["backup"], "n1": ["compute"], "n2": ["compute"]}
RIGHT = {file.name: FileState(checksum(file.text), 0o644) for file in PLAN.files}
STALE = {**RIGHT, "slurm.conf": FileState(checksum("old"), 0o644)}
ALL = "restart all daemons"


def cluster(options=MANAGED, files=RIGHT, **own):
    """`own` has what some hosts' surveys found instead."""
    return {
        name: surveyed(options._replace(roles=roles), **{"files": files, **own.get(name, {})})
        for name, roles in ROLES.items()
    }


def scope_of(hosts, plan=PLAN):
    return find_scope(plan, hosts["head"], hosts)


def result(differs=True, refusals=(), **daemons):
    return HostResult(differs, list(refusals), daemons, [], {})


def steps(phases, hosts, plan=PLAN, **observed):
    seen = dataclasses.replace(Observed(False, ["head", "spare"], hosts["head"], hosts), **observed)
    return [step for phase in phases.split() for step in decide(phase, seen, plan, scope_of(hosts, plan))]


def outline(found):
    return [(step.tasks, step.options.get("step") if step.hosts is None else dict(step.hosts)) for step in found]


def changing(action, daemon_action, **observed):
    written = {"spare": result(slurmctld="restart"), "n1": result(slurmd=daemon_action), "n2": result(slurmd="start")}
    return {"review": Review(True, action, "", ""), "checked": written, "written": written, **observed}


class TestScope:
    @pytest.mark.parametrize("options", [MANAGED, FILES_ONLY])
    def test_host_that_is_right_is_not_visited_again(self, options):
        assert scope_of(cluster(options))[1:] == (["head"], [], [], False, [])

    @pytest.mark.parametrize("found", [{"files": STALE}, {"files": {}}, {"follows_its_files": False}])
    def test_only_the_host_that_differs_is_checked(self, found):
        assert scope_of(cluster(n2=found))[1:3] == (["head", "n2"], ["n2"])

    @pytest.mark.parametrize("found", [{"files": STALE}, {"controller": Controller("", "", "", True)}])
    def test_change_on_the_primary_concerns_hosts_that_share_the_new_files_already(self, found):
        assert scope_of(cluster(head=found)).to_check == list(ROLES)

    def test_files_are_written_unchecked_only_where_nothing_could_refuse_them(self):
        foreign = {"files": {"gres.conf": FileState("", None)}, "has_slurmd": False}
        scope = scope_of(cluster(FILES_ONLY, {}, n1={"has_slurmd": False}, spare=foreign))
        assert (scope.to_write, scope.to_check) == (["n1"], ["spare", "n2"])

    def test_file_concerns_only_the_hosts_of_its_roles_and_its_mode_counts(self):
        file = ManagedFile("run", "", 0o755, ["compute"])
        plan = PLAN._replace(files=[*PLAN.files, file])
        n1, n2 = (
            {"files": {**RIGHT, "run": FileState(checksum(""), mode)}, "recorded": [file.as_dict()]}
            for mode in (0o755, 0o644)
        )
        assert scope_of(cluster(n1=n1, n2=n2), plan).to_check == ["n2"]

    def test_without_the_primary_another_host_runs_its_steps(self):
        hosts = cluster()
        assert find_scope(PLAN, hosts.pop("head"), hosts).hosts == ["spare"]


class TestOrder:
    def test_restart_of_all_stops_controllers_then_restarts_nodes_then_starts_controllers(self):
        observed = changing(ALL, "restart", restarted={"n1": ["slurmd"]})
        assert outline(steps("stop activate finish confirm undo", cluster(files=STALE), **observed)) == [
            ("try_restart", {"spare": {"daemons": {"slurmctld": "stop"}}}),
            ("on_primary", "stop"),
            ("try_restart", {"n1": {"daemons": {"slurmd": "restart"}}}),
            ("on_primary", "activate"),
            (
                "manage_daemons",
                {
                    "spare": {"daemons": {"slurmctld": "restart"}},
                    "n1": {"daemons": {"slurmd": "none"}},
                    "n2": {"daemons": {"slurmd": "start"}},
                },
            ),
            ("on_primary", "confirm"),
        ]

    def test_configless_slurmd_is_down_until_the_controller_is_back(self):
        found = steps(
            "activate finish", cluster(files=STALE), PLAN._replace(configless=True), **changing(ALL, "restart")
        )
        assert [step.tasks for step in found] == ["try_restart", "on_primary", "manage_daemons"]
        assert found[0].hosts == {"n1": {"daemons": {"slurmd": "stop"}}}
        assert found[2].hosts["n1"] == {"daemons": {"slurmd": "restart"}}

    def test_slurmd_on_the_primary_is_down_until_that_has_its_files(self):
        observed = {**changing(ALL, "restart"), "written": {"head": result(slurmd="restart")}}
        assert steps("activate", cluster(files=STALE), **observed)[0].hosts["head"] == {"daemons": {"slurmd": "stop"}}

    @pytest.mark.parametrize(("action", "left"), [("reconfigure", "confirm"), ("restart slurmctld", "reload")])
    def test_reconfigure_has_told_slurmd_to_reload(self, action, left):
        found = steps("stop activate finish", cluster(files=STALE), **changing(action, "reload"))
        assert [step.tasks for step in found] == ["on_primary", "manage_daemons"]
        assert found[1].hosts["n1"] == {"daemons": {"slurmd": left}}

    @pytest.mark.parametrize(
        ("outcome", "tasks"),
        [
            (Outcome("why"), []),
            (Outcome("why", True), ["restore_files", "restore_daemons"]),
            (Outcome("why", True, False), ["restore_files", "on_primary", "restore_daemons"]),
        ],
    )
    def test_after_a_failure_the_files_go_back_before_any_daemon_reads_them(self, outcome, tasks):
        observed = changing(ALL, "restart", outcome=outcome)
        assert [step.tasks for step in steps("activate finish confirm undo", cluster(files=STALE), **observed)] == tasks
        assert failure(Observed(False, [], None, {}, **observed)) == "why"

    def test_no_daemon_is_stopped_for_files_that_a_host_could_not_write(self):
        observed = changing(ALL, "restart", write_problems=[Problem("n1", "No space left on device", False)])
        assert outline(steps("stop", cluster(files=STALE), **observed)) == [("on_primary", "abandon")]

    def test_problems_that_led_to_no_outcome_fail_the_run_too(self):
        problems = [Problem(f"n{number}", "slurmd has stopped.", True) for number in range(5)]
        message = failure(Observed(False, [], None, {}, daemon_problems=problems))
        assert message == "n0: slurmd has stopped. n1: slurmd has stopped. n2: slurmd has stopped. 2 more have failed."

    def test_node_that_went_off_is_named_and_not_waited_for(self):
        hosts = cluster()
        observed = {"review": Review(False, "nothing", "", ""), "absent": ["n2"]}
        assert [step.options for step in steps("write activate finish", hosts, **observed)] == [{"nodes": "n1"}]
        seen = Observed(False, ["head"], hosts["head"], hosts, **observed)
        warning = "Possibly left with an older configuration, until a run reaches them: n2."
        assert warning_of_hosts_left_behind(seen, PLAN) == warning

    def test_change_is_reviewed_before_a_new_host_gets_its_user_packages_and_key_and_again_after(self):
        bare = READY._replace(uid=None, missing_commands=["slurmd"], other_packages=["munge"], adds_repository=True)
        plan = PLAN._replace(unprepared={"n2": "n2"}, packages={"n2": ["slurm-slurmd"]})
        hosts = cluster(n2={"installation": bare})

        def until_writing(**observed):
            seen = Observed(False, ["head", "spare"], hosts["head"], hosts)
            scope = scope_of(hosts, plan)
            phases = scope.phases[: scope.phases.index("write")]
            return [
                step for phase in phases for step in decide(phase, dataclasses.replace(seen, **observed), plan, scope)
            ]

        found, checks = until_writing(), ["check_network", "check_host", "check_accounts", "review"]
        installing = ["create_user", "add_repository", "install_packages", "install_key"]
        assert [step.tasks for step in found] == [*checks, *installing, "check_prepared_host", "review"]
        assert found[6].hosts["n2"]["packages"] == ["slurm-slurmd", "munge"]
        assert [found[at].options["found"]["is_preview"] for at in (3, -1)] == [True, False]
        assert [step.tasks for step in until_writing(check_mode=True)] == [*checks, "report_change", "install_key"]


def test_diff_of_a_file_is_shown_by_the_first_host_that_has_its_text():
    def replacing(**checksums):
        return result()._replace(replaced={f"{name}.conf": found for name, found in checksums.items()})

    checked = {
        "spare": replacing(slurm="a"),
        "n1": replacing(slurm="b", gres="c"),
        "n2": replacing(slurm="a", gres="c"),
    }
    review = Review(True, "reconfigure", "", "", replaced={"slurm.conf": "a"})
    writing = steps("write", cluster(files=STALE), checked=checked, review=review)[-1]
    assert writing.hosts == {"head": {}, "spare": {}, "n1": {"shown": ["gres.conf", "slurm.conf"]}, "n2": {}}


class TestRefusals:
    def test_hosts_refusals_come_before_the_review(self):
        checked = {"n1": result(refusals=["no GPU."]), "n2": result(refusals=["no GPU."])}
        with pytest.raises(RefusedError, match=r"^Nothing was changed\. n\[1-2\]: no GPU\.$"):
            steps("review", cluster(), checked=checked)

    def test_accounts_are_checked_before_the_review_wherever_they_will_be_applied(self):
        assert outline(steps("review", cluster())) == [("check_accounts", {"head": {}}), ("review", "stage")]
        assert outline(steps("review", cluster(FILES_ONLY))) == [("review", "stage")]

    def test_network_problem_comes_before_installing(self):
        with pytest.raises(RefusedError, match="n1: closed"):
            steps("review", cluster(), network_problems=[("n1", ["closed"])])
