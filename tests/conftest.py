import os
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import bytecode, hidden_slurm, ordering, suites

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--suite", choices=suites.SUITES, default=suites.ALL, help="run the tests of this make target")
    parser.addoption("--shuffle", type=int, metavar="SEED", help="run the tests in the random order of this seed")


def pytest_configure(config):
    bytecode.keep_for_subprocesses()
    if not hasattr(config, "workerinput"):
        hidden_slurm.drop_slurm_variables()
        hidden_slurm.cover_folders()
        folder = tempfile.TemporaryDirectory(prefix="hpcops-run-")
        config.add_cleanup(folder.cleanup)
        os.environ["HPCOPS_RUN_FOLDER"] = folder.name


@pytest.fixture(scope="session")
def run_folder():
    """One for all workers, until the run ends."""
    return Path(os.environ["HPCOPS_RUN_FOLDER"])


@pytest.fixture(scope="session")
def decoys(tmp_path_factory):
    found = hidden_slurm.Decoys(tmp_path_factory.mktemp("decoys"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(found.folder), prepend=os.pathsep)
        yield found


@pytest.fixture(autouse=True)
def machine_slurm_is_not_used(decoys):
    yield
    assert decoys.take_calls() == [], "The test would run this machine's own programs. Give it a slurm_bin_dir."


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    suite = config.getoption("suite")
    config.hook.pytest_deselected(items=[item for item in items if not suites.is_selected(item, suite)])
    items[:] = [item for item in items if suites.is_selected(item, suite)]
    group_of = {item: ordering.group_of(item) for item in items}
    # xdist reads the marks in its own hook, and pytest has its own order, so one part goes before and one after.
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            item.add_marker(pytest.mark.xdist_group("-".join(filter(None, group_of[item]))))
    yield
    selected, groups = set(items), defaultdict(list)
    for item, group in group_of.items():
        if item in selected:
            groups[group].append(item)
    seed = config.getoption("shuffle")
    items[:] = ordering.longest_first(groups) if seed is None else ordering.shuffled(groups, seed)


def pytest_terminal_summary(terminalreporter):
    tiers = defaultdict(list)
    for reports in terminalreporter.stats.values():
        for report in reports:
            if isinstance(report, pytest.TestReport):
                tiers[ordering.tier_of(report.nodeid)].append(report)
    for tier, reports in sorted(tiers.items()):
        count = len({report.nodeid for report in reports})
        span = max(report.stop for report in reports) - min(report.start for report in reports)
        total = sum(report.duration for report in reports)
        terminalreporter.write_line(f"{tier}: {count} tests in {span:.0f} s, and {total:.0f} s summed over the workers")
