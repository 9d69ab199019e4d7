"""Runs the primary controller's steps against a fake Slurm."""

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change import controller
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.difference import read_change
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.primary import Primary
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.config_folder import ConfigFolder
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations.admission import Claim
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.operations.lock import PlaybookRun
from tests.support.fake_slurm import FakeService, FakeSlurm
from tests.support.planning import MANAGED, declared, planned

MAIN, CLOSED = {"name": "main", "Nodes": "ALL", "Default": True}, {"name": "closed", "Nodes": "n1"}
NODES = {"n1": declared(), "n2": declared()}
FATAL = {"JobSubmitPlugins": "lua"}
THIS_RUN = Claim(PlaybookRun("ann@admin, process 7", "admin", "7:100", 600, "site"))


class Lab:
    """A cluster that runs a job on n1, and has a held job in a partition that was closed by hand."""

    def __init__(self, folder, release):
        self.folder, self.options = folder / "etc", MANAGED._replace(config_dir=str(folder / "etc"))
        self.state = folder / "state"
        self.slurm = FakeSlurm(self.folder / "slurm.conf", release)
        self.warnings = []
        self.state.mkdir()
        self.run(self.plan())
        (self.state / "job_state").touch()
        self.slurm.submit("main", "n1", user="ann")
        self.slurm.submit("closed")
        self.slurm.states["closed"] = "DOWN"
        self.slurm.drains["n2"] = "bad fan"
        self.slurm.events, self.slurm.opened = [], set()
        self.before = self.files()

    def plan(self, nodes=NODES, config=None, **variables):
        config = {"StateSaveLocation": str(self.state), **(config or {})}
        return planned(nodes, **{"slurm_partitions": [MAIN, CLOSED], "slurm_config": config, **variables})

    def step(self, function, plan, *arguments):
        """Run one step. Like a real module call, it knows only what is on disk."""
        folder, slurm = ConfigFolder(str(self.folder), "head"), self.slurm
        service = FakeService(slurm)
        primary = Primary(
            self.options, folder, slurm.client(), slurm.release, lambda _: service, lambda *_: "", self.rehearse
        )
        primary = primary._replace(never_starting=lambda *_: {})
        return function(primary, read_change(primary, plan, {}), *arguments, self.warnings.append)

    def rehearse(self, *sides):
        return self.slurm.rehearse(*sides)

    def stage(self, plan, check_mode=False, **found):
        staging = controller.Staging(THIS_RUN, {}, {}, False, False)._replace(**found)
        return self.step(controller.stage, plan, staging, check_mode)[0]

    def activate(self, plan):
        action = self.stage(plan).action
        stopped = self.step(controller.stop, plan) if action == "restart all daemons" else None
        return stopped if stopped and stopped.error else self.step(controller.activate, plan, action)

    def confirm(self, plan, *problems):
        outcome = self.step(controller.confirm, plan, [], problems)
        return outcome if outcome.primary_is_back else self.step(controller.undo, plan, outcome.error)

    def run(self, plan):
        outcome = self.activate(plan)
        return outcome if outcome.error else self.confirm(plan)

    def files(self):
        own = (".hpcops-files.json", ".hpcops-files-head.json", ".hpcops-lock.json")
        return {path.name: path.read_text() for path in self.folder.iterdir() if path.name not in own}

    def refusal(self, plan, **found):
        with pytest.raises(RefusedError) as refused:
            self.stage(plan, **found)
        assert (self.files(), self.slurm.events) == (self.before, [])
        return str(refused.value)

    def assert_unharmed(self):
        assert self.slurm.running
        assert (len(self.slurm.jobs), self.slurm.states["closed"]) == (2, "DOWN")
        assert "closed" not in self.slurm.opened
        assert not (self.folder / ".hpcops-change.json").exists()
