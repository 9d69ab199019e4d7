"""Runs an operation's steps without Ansible. The steps on the hosts are recorded, and answered from a table."""

from typing import NamedTuple

from ansible.errors import AnsibleConnectionFailure

from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.results import HostResult, Outcome
from ansible_collections.hpcops.cluster.plugins.plugin_utils._engine.cluster_lock import ClusterLock
from ansible_collections.hpcops.cluster.plugins.plugin_utils._engine.host import Host
from ansible_collections.hpcops.cluster.plugins.plugin_utils._engine.run import Run, RunState
from ansible_collections.hpcops.cluster.plugins.plugin_utils._site.change import SiteChange
from ansible_collections.hpcops.cluster.plugins.plugin_utils._site.planning import PlannedChange
from ansible_collections.hpcops.cluster.plugins.plugin_utils._site.scope import find_scope
from ansible_collections.hpcops.cluster.plugins.plugin_utils._site.survey import HostSurvey, Primary

OFF = AnsibleConnectionFailure("No route to host")
SAME = HostResult(False, [], {}, [], {})
_USUAL = {
    **dict.fromkeys(("stop", "activate", "confirm"), Outcome()),
    **dict.fromkeys(("check_host", "update_host", "roll_back_host"), SAME),
    "check_network": [],
    "manage_daemons": {},
}


class Called(NamedTuple):
    name: str
    host: str
    arguments: tuple


class FakeHost(Host):
    variables = {}  # noqa: RUF012
    inventory = None

    def __init__(self, name, run, check_mode):
        self.name, self._run, self.check_mode, self.changes = name, run, check_mode, []

    def run_in(self, module, function, *args, **kwargs):
        if module == "_lock_step":
            return None
        return self._run.answer(Called(function.__name__, self.name, args))

    def module(self, name, change=None, /, **options):
        return self._run.answer(Called(name.rpartition(".")[2], self.name, (options,)))


class FakeRun(Run):
    """`answers` has the value or the exception of each function. A key `NAME@HOST` is for one host."""

    def __init__(self, answers, check_mode=False):
        self._answers, self.calls = {**_USUAL, **answers}, []
        self.state = RunState(ClusterLock("_lock_step", "/etc/slurm", True, "site"), {})
        super().__init__(self.state, FakeHost("head", self, check_mode), {})

    def answer(self, called):
        self.calls.append(called)
        answer = self._answers.get(f"{called.name}@{called.host}", self._answers.get(called.name))
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _make(self, kind, step, calls):
        if self.check_mode and step.writes and not step.supports_check_mode:
            return super()._make(kind, step, calls)
        return {
            position: FakeHost(host, self, self.check_mode).attempt(step.title, call)
            for position, (host, call) in calls.items()
        }

    def change(self, plan, hosts, controllers=("head",), accounts=None, absent=()):
        """Apply the plan to these surveyed hosts, of which `head` is the primary controller."""
        scope = find_scope(plan, hosts["head"], hosts)
        surveys = {name: HostSurvey(hosts[name]) for name in scope.hosts}
        primary = Primary("head", hosts["head"], "", None, [])
        SiteChange(self, PlannedChange(plan, scope, primary, [*controllers], surveys, [*absent], 0), accounts).apply()
        return self

    def outline(self, after=""):
        """Each call as text, with the actions of the daemons. It begins after the last call of `after`."""
        names = [called.name for called in self.calls]
        start = len(names) - names[::-1].index(after) if after else 0
        return [
            f"{host}: {', '.join(f'{action} {daemon}' for daemon, action in arguments[1].items())}"
            if name == "manage_daemons"
            else f"{host}: {name}"
            for name, host, arguments in self.calls[start:]
        ]
