"""The mocked tests again, on the oldest ansible-core that we support and on the newest that installs.

All unit tests that touch Ansible run, and the first test of each file of tests/playbooks. Under `make test-all` the
rest of those files run too, which takes as long again for each core as it does on the usual one.
"""

import os
import subprocess

import pytest

from tests.support.paths import ROOT
from tests.support.pythons import CORES, ansible_core
from tests.support.suites import IS_EXHAUSTIVE

pytestmark = pytest.mark.suite("test-ci")

# These test Ansible's tools, which only the usual environment has.
TOOLING = ("ansible_cores", "molecule", "packaging", "public_interface")
UNIT_TESTS = [path for path in ROOT.glob("tests/unit/*/") if path.name not in ("module_utils", "__pycache__")]
PLAYBOOK_TESTS = [path for path in sorted(ROOT.glob("tests/playbooks/test_*.py")) if path.stem[5:] not in TOOLING]


def run_pytest(core, *arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "VIRTUAL_ENV"))}
    argv = [core / "python", "-m", "pytest", "--quiet", *arguments]
    done = subprocess.run(
        argv, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr
    return done.stdout


@pytest.mark.parametrize("which", CORES)
def test_mocked_tests_pass(which, tmp_path):
    core = ansible_core(which)
    chosen = [line for line in run_pytest(core, "--collect-only", *PLAYBOOK_TESTS).splitlines() if "::" in line]
    if not IS_EXHAUSTIVE:
        chosen = sorted({test.partition("::")[0]: test for test in reversed(chosen)}.values())
    assert len(chosen) >= len(PLAYBOOK_TESTS)
    run_pytest(core, f"--basetemp={tmp_path}", *UNIT_TESTS, *chosen)
