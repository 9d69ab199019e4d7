import shutil

import pytest

from tests.support.paths import ROOT
from tests.support.run import run_module

MOCKS = ROOT / "tests/mocks/cray"
XC = ROOT / "examples/cray-xc/captures"


def test_xc_from_its_commands_in_check_mode():
    result = run_module("cray_inventory", partition="p0", bin_dir=MOCKS, check_mode=True)
    assert (result["changed"], result["system"], len(result["nodes"])) == (False, "xc", 15)
    assert result["nodes"][0] == {
        "name": "nid00004",
        "sockets": 2,
        "cores_per_socket": 18,
        "threads_per_core": 2,
        "memory_mb": 65536,
        "gres": [{"name": "craynetwork", "count": 4}],
        "features": [],
    }


def test_ex_from_the_cray_command():
    result = run_module("cray_inventory", bin_dir=MOCKS, fold=True)
    assert [kind["name"] for kind in result["nodes"]] == ["nid[000001-000003,000005-000006]", "nid[001001-001002]"]


@pytest.mark.parametrize(("command", "capture"), [("xtcli", "xtcli.txt"), ("xthwinv", "xthwinv.xml")])
def test_failure_of_either_xc_command_fails_whatever_it_printed(tmp_path, command, capture):
    shutil.copy(XC / capture, tmp_path / f"{command}.out")
    (tmp_path / command).write_text('#!/bin/sh\ncat "$0.out"\necho "state manager is down" >&2\nexit 3\n')
    (tmp_path / command).chmod(0o755)
    saved = {"xthwinv_src": XC / "xthwinv.xml", "xtcli_src": XC / "xtcli.txt", f"{command}_src": None}
    result = run_module("cray_inventory", partition="p0", bin_dir=tmp_path, succeeds=False, **saved)
    assert "exit status 3: state manager is down" in result["msg"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"xthwinv_src": XC / "xthwinv.xml"}, "Give both xthwinv_src and xtcli_src"),
        ({"partition": "p0", "hsm_hardware_src": "hardware.json"}, "partition is for an XC"),
        ({"partition": "--help"}, "such as p0"),
    ],
)
def test_faulty_options_are_refused(options, message):
    assert message in run_module("cray_inventory", bin_dir=MOCKS, succeeds=False, **options)["msg"]
