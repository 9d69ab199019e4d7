"""The make targets divide the tests as docs/testing.md says."""

import os
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

SCENARIO = "tests/cluster/test_scenario.py::test_install_job_change_refusal_backup_restore_and_report[24.11]"


def collected(*arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "HPCOPS_SLURM_"))}
    argv = [sys.executable, "-m", "pytest", "--collect-only", "--quiet", *arguments]
    lines = subprocess.check_output(argv, cwd=ROOT, env=env, text=True).splitlines()
    return {line for line in lines if "::" in line}


def under(tests, *starts):
    return {test for test in tests if test.startswith(starts)}


@pytest.mark.suite("test-ci")
def test_every_test_runs_in_the_documented_make_target():
    quick, ci, everything = (collected(f"--suite={name}") for name in ("test", "test-ci", "test-all"))
    files = {str(path.relative_to(ROOT)) for path in ROOT.glob("tests/**/test_*.py")}
    assert {test.partition("::")[0] for test in everything} == files
    assert quick.isdisjoint(ci)
    assert quick - under(quick, "tests/unit", "tests/playbooks") == {SCENARIO}
    assert under(ci, "tests/kernel/test_cgroups.py::test_slurm_runs_on_the_default_cgroup_plugins[24.11]")

    not_in_ci = everything - quick - ci
    assert not under(not_in_ci, "tests/unit", "tests/playbooks")
    on_the_newest = {test for test in under(not_in_ci, "tests/cluster") if "22.05" not in test}
    assert {test.partition("::")[2].partition("[")[0] for test in on_the_newest} == {
        "test_debians_slurm_goes_to_the_users_own",
        "test_dump_of_a_server_with_gtids_is_restored_with_slurmdbds_login",
        "test_failed_controller_goes_back_unless_it_has_run",
        "test_no_record_is_lost_while_a_large_database_is_converted",
        "test_package_with_a_conflict_is_refused_and_one_with_another_user_works",
        "test_rollback_never_discards_the_records_of_another_cluster",
    }
