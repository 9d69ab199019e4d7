"""site.yml and report.yml on the Cray and Moab examples. The Molecule scenarios cover the commands."""

import json
import re

import pytest
from ClusterShell.NodeSet import NodeSet

from tests.support.constructed import large_xc, xtcli
from tests.support.paths import REPLAYED_SLURM, ROOT
from tests.support.run import play, write_inventory

XC = ROOT / "examples/cray-xc/inventory.yml"
MOAB = ROOT / "examples/moab/inventory.yml"
HARDWARE = {"sockets": 2, "cores_per_socket": 12, "threads_per_core": 1, "memory_mb": 128000}


def site(inventory, folder, *options, succeeds=True, **variables):
    variables = {"slurm_config_dir": folder, "slurm_bin_dir": REPLAYED_SLURM, **variables}
    return play("site.yml", inventory, *options, variables=variables, succeeds=succeeds)


def node_lines(folder):
    return dict(re.findall(r"^NodeName=(\S+) (.*)", (folder / "slurm.conf").read_text(), re.MULTILINE))


def test_12000_interleaved_xc_nodes_become_three_lines(tmp_path):
    for name, text in zip(("xthwinv", "xtcli"), large_xc(12_000), strict=True):
        (tmp_path / name).write_text(text)
    site(XC, tmp_path / "etc", cray_xthwinv_src=tmp_path / "xthwinv", cray_xtcli_src=tmp_path / "xtcli")
    groups = {
        re.search("RealMemory=.*", keys).group(): list(NodeSet(names))
        for names, keys in node_lines(tmp_path / "etc").items()
    }
    assert len(node_lines(tmp_path / "etc")) == 3
    assert groups == {
        keys: [f"nid{nid:05}" for nid in range(first, 12_004, 3)]
        for first, keys in [
            (4, "RealMemory=128450 Gres=craynetwork:4"),
            (5, "RealMemory=64225 Gres=craynetwork:4,gpu:1"),
            (6, "RealMemory=64225 Gres=craynetwork:4"),
        ]
    }


@pytest.fixture(scope="module")
def configured_xc(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xc")
    site(XC, folder)
    return folder, (folder / "slurm.conf").read_text()


@pytest.mark.parametrize(
    ("variables", "status", "message"),
    [
        ({"slurm_version": "24.05"}, None, "24.05 dropped it"),
        ({}, xtcli(range(10), range(4)), "has no row for"),
        ({}, xtcli(range(20), range(20)), "lists no usable compute node"),
    ],
    ids=["release", "cut off", "no nodes"],
)
def test_failure_leaves_the_xcs_files_alone(configured_xc, tmp_path, variables, status, message):
    folder, before = configured_xc
    if status:
        (tmp_path / "xtcli").write_text(status)
        variables = {"cray_xtcli_src": tmp_path / "xtcli"}
    # A node from elsewhere, so that a run that went on without the Cray would have something to write.
    played = site(XC, folder, succeeds=False, slurm_nodes=[{"name": "extra", "CPUs": 4}], **variables)
    assert message in played.text
    assert (folder / "slurm.conf").read_text() == before


def test_xc_is_remembered_when_its_host_is_left_out(configured_xc):
    folder, before = configured_xc
    assert site(XC, folder, "--limit", "slurm_controller").changed == 0
    assert (folder / "slurm.conf").read_text() == before


def test_moabs_nodes_join_a_sites_own_only_when_asked(tmp_path):
    own = write_inventory(tmp_path, {"slurm_compute": {"nyx2": {"slurm_hardware": HARDWARE}}})
    site(MOAB, tmp_path / "etc", "-i", own, moab_nodes_src=tmp_path / "never read")
    assert list(node_lines(tmp_path / "etc")) == ["nyx2"]

    site(MOAB, tmp_path / "etc", "-i", own, moab_import_nodes=True)
    lines = node_lines(tmp_path / "etc")
    assert "Sockets=2" in lines["nyx2"]
    assert "Sockets=1" in lines["nyx[1,3-7]"]


def test_moab_example_reports_every_node_of_the_accounts_pool(tmp_path):
    play("report.yml", MOAB, "--limit", "moab_server", variables={"report_dir": tmp_path, "moab_all": True})
    assert [line for line in (tmp_path / "report.txt").read_text().splitlines() if line.startswith("nyx")] == [
        "nyx1 Reserved-Busy flux,ib",
        "nyx2 Idle flux,ib",
        "nyx3 Reserved-Idle flux,ib",
        "nyx4 Idle flux,ib",
        "nyx5 Reserved-Idle flux,ib",
        "nyx6 Down flux,ib",
        "nyx7 Reserved-Running flux,ib",
        "nyx10 Idle flux",
    ]
    assert json.loads((tmp_path / "report.json").read_text())["moab"][0]["idle"] == ["nyx2", "nyx4", "nyx10"]
