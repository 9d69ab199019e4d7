"""The order of restarts is that of "What process should I follow to add nodes to Slurm?" in Slurm's FAQ."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import ClusterError, RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.results import HostResult, Outcome, Review
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.managed_file import ManagedFile, checksum
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.observed import Controller, FileState
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.package_manager import Repository
from ansible_collections.hpcops.cluster.plugins.plugin_utils._site.scope import find_scope
from tests.support.fake_run import OFF, FakeHost, FakeRun
from tests.support.planning import FILES_ONLY, MANAGED, READY, declared, planned, surveyed

PLAN = planned({"n1": declared(), "n2": declared()})._replace(must_register={"n1": "n1", "n2": "n2"})
ROLES = {"head": ["primary"], "spare": ["backup"], "n1": ["compute"], "n2": ["compute"]}
RIGHT = {file.name: FileState(checksum(file.text), 0o644) for file in PLAN.files}
STALE = {**RIGHT, "slurm.conf": FileState(checksum("old"), 0o644)}
ALL = "restart all daemons"


def cluster(options=MANAGED, files=RIGHT, **own):
    """`own` has what some hosts' surveys found instead."""
    return {
        name: surveyed(options._replace(name=name, roles=roles), **{"files": files, **own.get(name, {})})
        for name, roles in ROLES.items()
    }


def scope_of(hosts, plan=PLAN):
    return find_scope(plan, hosts["head"], hosts)


def result(differs=True, refusals=(), **daemons):
    return HostResult(differs, list(refusals), daemons, [], {})


def changing(action, daemon_action, **answers):
    """A run in which the primary has a change to make."""
    found = {"spare": result(slurmctld="restart"), "n1": result(slurmd=daemon_action), "n2": result(slurmd="start")}
    by_host = {f"{name}@{host}": own for name in ("check_host", "update_host") for host, own in found.items()}
    return FakeRun({"review": Review(True, action, "", ""), **by_host, **answers})


def apply(run, hosts=None, plan=PLAN, **options):
    return run.change(plan, hosts or cluster(files=STALE), ["head", "spare"], **options)


def failure(run, *args, **options):
    with pytest.raises(ClusterError) as raised:
        apply(run, *args, **options)
    return str(raised.value)


class TestScope:
    @pytest.mark.parametrize("options", [MANAGED, FILES_ONLY])
    def test_host_that_is_right_is_not_visited_again(self, options):
        assert scope_of(cluster(options)) == (["head"], [], [], False, [], False, {}, False)

    @pytest.mark.parametrize("found", [{"files": STALE}, {"files": {}}, {"follows_its_files": False}])
    def test_only_the_host_that_differs_is_checked(self, found):
        assert scope_of(cluster(n2=found))[:2] == (["head", "n2"], ["n2"])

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
            {"files": {**RIGHT, "run": FileState(checksum(""), mode)}, "recorded": [file]} for mode in (0o755, 0o644)
        )
        assert scope_of(cluster(n1=n1, n2=n2), plan).to_check == ["n2"]


class TestOrder:
    def test_restart_of_all_stops_controllers_then_restarts_nodes_then_starts_controllers(self):
        assert apply(changing(ALL, "restart")).outline(after="update_host") == [
            "spare: stop slurmctld",
            "head: stop",
            "n1: restart slurmd",
            "head: activate",
            "spare: restart slurmctld",
            "n1: none slurmd",
            "n2: start slurmd",
            "head: confirm",
        ]

    def test_slurmd_that_failed_to_restart_is_tried_again_after_the_controller(self):
        run = changing(ALL, "restart", **{"manage_daemons@n1": {"slurmd": "no controller"}})
        assert apply(run).outline().count("n1: restart slurmd") == 2
        assert run.calls[-1].arguments[3] == [("n1", "no controller", False)]

    def test_configless_slurmd_is_down_until_the_controller_is_back(self):
        found = apply(changing(ALL, "restart"), plan=PLAN._replace(configless=True)).outline(after="stop")
        assert found[:2] == ["n1: stop slurmd", "head: activate"]
        assert "n1: restart slurmd" in found[2:]

    def test_slurmd_on_the_primary_is_down_until_that_has_its_files(self):
        run = apply(changing(ALL, "restart", **{"update_host@head": result(slurmd="restart")}))
        assert run.outline(after="stop")[0] == "head: stop slurmd"

    @pytest.mark.parametrize(("action", "left"), [("reconfigure", "confirm"), ("restart slurmctld", "reload")])
    def test_reconfigure_has_told_slurmd_to_reload(self, action, left):
        assert apply(changing(action, "reload")).outline(after="update_host")[:3] == [
            "head: activate",
            "spare: restart slurmctld",
            f"n1: {left} slurmd",
        ]

    @pytest.mark.parametrize(
        ("outcome", "on_primary"), [(Outcome("why", True), []), (Outcome("why", True, False), ["head: undo"])]
    )
    def test_after_a_failure_the_files_go_back_before_any_daemon_reads_them(self, outcome, on_primary):
        answers = {"undo": Outcome("why", True), "roll_back_host@n1": result(slurmd="restart")}
        run = changing(ALL, "restart", confirm=outcome, **answers)
        assert failure(run) == "why"
        files = [f"{host}: roll_back_host" for host in ROLES]
        assert run.outline(after="confirm") == ["head: read_previous", *files, *on_primary, "n1: restart slurmd"]

    def test_failure_that_keeps_the_new_files_rolls_nothing_back(self):
        run = changing(ALL, "restart", activate=Outcome("why"))
        assert (failure(run), run.outline(after="activate")) == ("why", [])

    def test_host_that_cannot_be_rolled_back_is_named(self):
        run = changing(ALL, "restart", confirm=Outcome("Why.", True), **{"roll_back_host@n2": OSError("disk is gone")})
        assert failure(run) == "Why. Rollback failed on these hosts: n2: disk is gone."

    def test_no_daemon_is_stopped_for_files_that_a_host_could_not_write(self):
        run = changing(ALL, "restart", abandon=Outcome("full", True), **{"update_host@n1": OSError("No space")})
        assert failure(run) == "full"
        assert run.outline(after="update_host")[0] == "head: abandon"
        assert "head: stop" not in run.outline()

    def test_daemon_that_fails_without_a_change_fails_the_run(self):
        answers = {"check_host@n2": result(False, slurmd="start"), "manage_daemons": {"slurmd": "It has stopped."}}
        run = FakeRun({"review": Review(False, "nothing", "", ""), **answers})
        assert failure(run, cluster(n2={"follows_its_files": False})) == "n2: It has stopped."

    def test_node_that_went_off_is_named_and_not_waited_for(self):
        run = FakeRun({"review": Review(False, "nothing", "", ""), "check_host@n2": OFF})
        apply(run, cluster(n2={"files": STALE}))
        assert (run.calls[-1].name, run.calls[-1].arguments[1]) == ("check_registration", ["n1"])
        assert "Left: n2 did not take part in this run." in run.summary.text(False, False)

    def test_node_that_goes_off_while_its_daemon_restarts_must_still_register(self):
        run = apply(changing(ALL, "restart", **{"manage_daemons@n1": OFF}))
        assert (run.calls[-1].name, run.calls[-1].arguments[2]) == ("confirm", ["n1", "n2"])

    def test_run_ends_when_the_primary_fails_and_goes_on_without_a_node(self):
        assert failure(changing(ALL, "restart", **{"check_host@head": OSError("broken")})) == "head: broken"
        run = apply(changing(ALL, "restart", **{"check_host@n2": OSError("broken")}))
        assert run.state.failures == {"n2": "broken"}
        assert [line for line in run.outline() if line.startswith("n2")] == ["n2: check_host"]

    def test_change_is_reviewed_before_a_new_host_gets_its_user_packages_and_key_and_again_after(self, monkeypatch):
        monkeypatch.setattr(FakeHost, "variables", {"slurm_repository": {"name": "own"}})
        bare = READY._replace(uid=None, missing_commands=["slurmd"], other_packages=["munge"], adds_repository=True)
        plan = PLAN._replace(unprepared={"n2": "n2"}, packages={"n2": ["slurm-slurmd"]})
        hosts, answers = cluster(n2={"installation": bare}), {"review": Review(False, "nothing", "", "")}
        checks = ["n2: check_network", "n2: check_host", "head: check_network", "head: review"]
        installing = ["n2: group", "n2: user", "n2: yum_repository", "n2: install_packages"]
        key = ["head: read_munge_key", "n2: install_munge_key"]

        run = apply(FakeRun(answers), hosts, plan)
        assert run.outline()[:-1] == [*checks, *installing, *key, "n2: check_host", "head: review"]
        assert run.calls[7].arguments[3:] == (["slurm-slurmd", "munge"], Repository("own", "", "", True, "", []))
        assert [called.arguments[2].is_preview for called in run.calls if called.name == "review"] == [True, False]
        assert apply(FakeRun(answers, check_mode=True), hosts, plan).outline()[:-1] == [*checks, *key]


def test_diff_of_a_file_is_shown_by_the_first_host_that_has_its_text():
    def replacing(**checksums):
        return result()._replace(replaced={f"{name}.conf": found for name, found in checksums.items()})

    checked = {
        "check_host@spare": replacing(slurm="a"),
        "check_host@n1": replacing(slurm="b", gres="c"),
        "check_host@n2": replacing(slurm="a", gres="c"),
    }
    run = apply(FakeRun({"review": Review(True, "reconfigure", "", "", replaced={"slurm.conf": "a"}), **checked}))
    shown = {called.host: called.arguments[3] for called in run.calls if called.name == "update_host"}
    assert shown == {"head": [], "spare": [], "n1": ["gres.conf", "slurm.conf"], "n2": []}


class TestNodesOfOneKind:
    """Only files are managed, and n1 and n2 have slurmd and lack the files."""

    GENERAL = result()._replace(holds_for_its_kind=True)

    def checked(self, n1=GENERAL, n2_kind="a", plan=PLAN):
        hosts = cluster(FILES_ONLY, n1={"files": {}, "node_kind": "a"}, n2={"files": {}, "node_kind": n2_kind})
        run = FakeRun({"review": Review(False, "nothing", "", ""), "check_host": result(), "check_host@n1": n1})
        found = apply(run, hosts, plan).outline()
        assert ("n2: write_files" in found) != ("n2: update_host" in found)
        return [line.partition(":")[0] for line in found if line.endswith("check_host") and line[0] == "n"]

    def test_one_node_is_checked_for_all(self):
        assert self.checked() == ["n1"]

    @pytest.mark.parametrize("n1", [result(), OFF, OSError("broken")])
    def test_check_that_is_particular_to_its_node_or_did_not_run_stands_for_no_other(self, n1):
        assert self.checked(n1) == ["n1", "n2"]

    @pytest.mark.parametrize("kind", ["b", ""])
    def test_node_with_other_or_unknown_software_is_checked(self, kind):
        assert self.checked(n2_kind=kind) == ["n1", "n2"]

    def test_node_with_devices_is_checked(self):
        plan = planned({"n1": declared(), "n2": declared(gres=[{"name": "gpu", "count": 1}])})
        assert self.checked(plan=plan) == ["n1", "n2"]


class TestRefusals:
    def test_hosts_refusals_come_before_the_review(self):
        run = FakeRun(dict.fromkeys(("check_host@n1", "check_host@n2"), result(refusals=["no GPU."])))
        assert failure(run) == "Nothing was changed. n[1-2]: no GPU."
        assert "head: review" not in run.outline()

    def test_accounts_are_checked_before_the_review(self):
        class Wrong:
            def check(self):
                raise RefusedError("no such parent")

        run = FakeRun({})
        assert failure(run, accounts=Wrong()) == "no such parent"
        assert "head: review" not in run.outline()

    def test_network_problem_comes_before_installing(self):
        run, plan = FakeRun({"check_network@n1": ["closed"]}), PLAN._replace(unprepared={"n1": "n1"})
        assert failure(run, cluster(), plan) == "Nothing was changed. n1: closed"
