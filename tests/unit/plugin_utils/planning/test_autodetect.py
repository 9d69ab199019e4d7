"""The expected lines follow gres_gpu.c and the gpu plugins of Slurm 22.05 to 26.05.

_validate_cpus_links drops a GPU whose Cores are not the detected ones, and from 24.11 _check_core_range_matches_sock
refuses detected ones that are part of a socket. tests/cluster/test_autodetect.py shows both on real Slurm.
"""

import pytest
import yaml

from ansible_collections.hpcops.cluster.plugins.module_utils._errors import InputError
from tests.support.planning import declared, discovered, lines, planned

NVIDIA = {"name": "gpu", "type": "a100", "count": 1, "file": "/dev/nvidia0", "cores": "0-7"}
AMD = {**NVIDIA, "type": "mi210", "file": "/dev/dri/renderD128"}
MIG = {**NVIDIA, "type": "a30_1g.6gb", "file": None, "multiple_files": "/dev/nvidia0,/dev/nvidia-caps/nvidia-cap12"}
UNALIGNED = {**NVIDIA, "unaligned": True}
LINE = "Name=gpu Type=a100 File=/dev/nvidia0"


def plan(entries, *gpus, release="24.11"):
    """The node g1 has the first GPU, and so on."""
    hosts = {f"g{number}": discovered(gres=[gpu]) for number, gpu in enumerate(gpus, 1)}
    return planned(hosts, slurm_gres_config=yaml.safe_load(entries), slurm_version=release)


def gres_conf(result):
    return lines(result, ("Auto", "Node"), "gres.conf")


@pytest.mark.parametrize(
    ("detector", "with_cores"),
    [("nvml", "g2"), ("nvidia", "g2 g3"), ("rsmi", "g1 g3"), ("oneapi", "g1 g3"), ("Full", ""), ("off", "g1 g2 g3")],
)
@pytest.mark.parametrize("scope", ["", "NodeName: 'g[1-3]', "], ids=["for all", "by node"])
def test_cores_are_left_to_the_plugin_that_finds_the_gpu(scope, detector, with_cores):
    written = gres_conf(plan(f"[{{{scope}AutoDetect: {detector}}}]", NVIDIA, AMD, MIG, release="26.05"))
    assert len(written) == 4
    assert [line[9:11] for line in written if "Cores=0-7" in line] == with_cores.split()


def test_nodes_own_autodetect_wins_also_as_an_unquoted_off():
    assert gres_conf(plan("[{AutoDetect: nvml}, {NodeName: g2, AutoDetect: off}]", NVIDIA, NVIDIA)) == [
        "AutoDetect=nvml",
        "NodeName=g2 AutoDetect=off",
        f"NodeName=g1 {LINE}",
        f"NodeName=g2 {LINE} Cores=0-7",
    ]


def test_without_autodetect_an_unaligned_gpu_is_like_any_other():
    assert gres_conf(plan("[]", NVIDIA, UNALIGNED)) == [f"NodeName=g[1-2] {LINE} Cores=0-7"]


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("[{AutoDetect: nvml}]", ["AutoDetect=nvml"]),
        ("[{NodeName: 'g[1-2]', AutoDetect: nvml}]", ["NodeName=g1 AutoDetect=nvml"]),
        ("[{NodeName: g1, AutoDetect: nvml}, {NodeName: g2, AutoDetect: nvidia}]", ["NodeName=g1 AutoDetect=nvml"]),
    ],
)
def test_autodetect_is_off_where_it_would_make_the_node_invalid(entries, expected):
    assert gres_conf(plan(entries, NVIDIA, UNALIGNED)) == [
        *expected,
        "NodeName=g2 AutoDetect=off",
        f"NodeName=g1 {LINE}",
        f"NodeName=g2 {LINE} Cores=0-7",
    ]


@pytest.mark.parametrize(("release", "off"), [("22.05", False), ("24.05", False), ("24.11", True), (None, True)])
def test_autodetect_stays_on_where_slurm_accepts_a_partial_socket(release, off):
    result = plan("[{AutoDetect: nvml}]", UNALIGNED, release=release)
    own = ["NodeName=g1 AutoDetect=off", f"NodeName=g1 {LINE} Cores=0-7"] if off else [f"NodeName=g1 {LINE}"]
    assert gres_conf(result) == ["AutoDetect=nvml", *own]
    assert any("AutoDetect is turned off for g1" in warning for warning in result.warnings) == off


@pytest.mark.parametrize(("kind", "warned"), [("a100-sxm4-40gb_1g.5gb", True), ("a100_1g.5gb", False)])
def test_mig_type_that_nvml_names_differently_gets_a_warning(kind, warned):
    """_get_system_gpu_list_nvml cuts the model at its first hyphen."""
    warnings = plan("[{AutoDetect: nvml}]", {**MIG, "type": kind}).warnings
    assert any(f"`{kind}: a100_1g.5gb`" in warning for warning in warnings) == warned


def test_resource_on_the_line_of_an_autodetect_that_is_turned_off_stays():
    hosts = {"g1": discovered(gres=[UNALIGNED, {"name": "shard", "count": 8}])}
    entries = [{"NodeName": "g1", "AutoDetect": "nvml", "Name": "shard", "Count": 8}]
    assert gres_conf(planned(hosts, slurm_gres_config=entries))[0] == "NodeName=g1 AutoDetect=off Name=shard Count=8"


def test_unreachable_node_keeps_its_lines():
    first = plan("[{AutoDetect: nvml}]", UNALIGNED)
    again = planned({"g1": {}}, known=first.known_hardware, slurm_gres_config=[{"AutoDetect": "nvml"}])
    assert "NodeName=g1 AutoDetect=off" in gres_conf(again)


def test_unaligned_is_true_or_false():
    with pytest.raises(InputError, match="unaligned is 'maybe'"):
        planned({"g1": declared(gres=[{**NVIDIA, "unaligned": "maybe"}])})
