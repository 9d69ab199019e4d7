import json
import shutil

import pytest

from ansible_collections.hpcops.cluster.plugins.module_utils._discovery.gpus import gpu_type, parse_nvidia
from ansible_collections.hpcops.cluster.plugins.module_utils._discovery.machine import discover, parse_slurmd
from ansible_collections.hpcops.cluster.plugins.module_utils._discovery.sysfs import Sysfs
from ansible_collections.hpcops.cluster.plugins.module_utils._errors import CommandError, ParseError
from ansible_collections.hpcops.cluster.plugins.module_utils._runner import Runner
from tests.support.paths import FIXTURES, ROOT, public_sample


class OnlyBinDir(Runner):
    """Does not see a slurmd or nvidia-smi that the test machine has."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def find(self, command):
        return shutil.which(command, path=self.folder)


class Machine:
    """2 sockets of 16 cores and 2 threads, numbered as Linux does: CPU n and n + 32 share a core."""

    def __init__(self, root, socket_of=lambda core: core // 16):
        self.root = root
        self.write("proc/meminfo", "MemTotal:       16384900 kB\nMemFree: 1 kB")
        for cpu in range(64):
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id", socket_of(cpu % 32))
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list", f"{cpu % 32},{cpu % 32 + 32}")

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(f"{content}\n")

    def plug(self, bus, cpus, vendor="0x10de"):
        for name, content in (("vendor", vendor), ("class", "0x030200"), ("local_cpulist", cpus)):
            self.write(f"sys/bus/pci/devices/0000:{bus:02x}:00.0/{name}", content)

    def install_nvidia_smi(self, gpus=None):
        shutil.copy(ROOT / "tests/mocks/nvidia-smi", self.root)
        if gpus is not None:
            self.write("nvidia-smi.json", json.dumps(gpus))

    def discover(self):
        record, self.warnings = discover("n1", Sysfs(str(self.root)), OnlyBinDir(self.root))
        return record.as_dict()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_layout_and_memory_come_from_the_kernel(machine):
    assert list(machine.discover().values()) == ["n1", 2, 16, 2, 16000, [], []]


def test_slurmd_wins_over_the_kernel(machine):
    machine.write("slurmd", f"#!/bin/sh\ncat '{FIXTURES}/workload/26.05/slurmd-C.txt'")
    (machine.root / "slurmd").chmod(0o755)
    assert list(machine.discover().values())[1:5] == [1, 2, 1, 24102]


def test_sockets_of_all_boards_are_counted():
    text = "NodeName=a CPUs=64 Boards=2 SocketsPerBoard=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=9 Gres=gpu:a:1"
    assert parse_slurmd(text) == ((4, 8, 2), 9)


def test_gpu_affinity_is_in_slurms_core_numbers(machine):
    machine.install_nvidia_smi([{"name": "NVIDIA A40", "bus": bus} for bus in (0x1A, 0x1B, 0xCA)])
    for bus, cpus in ((0x1A, "0-15,32-47"), (0x1B, "0-7,32-39"), (0xCA, "16-31,48-63")):
        machine.plug(bus, cpus)
    assert machine.discover()["gres"] == [
        {"name": "gpu", "type": "a40", "count": 2, "file": "/dev/nvidia[0-1]", "cores": "0-15", "unaligned": True},
        {"name": "gpu", "type": "a40", "count": 1, "file": "/dev/nvidia2", "cores": "16-31"},
    ]


def test_gpu_affinity_where_the_sockets_take_turns_in_the_numbering(tmp_path):
    machine = Machine(tmp_path, socket_of=lambda core: core % 2)
    machine.install_nvidia_smi([{"name": "Tesla T4", "bus": 1}])
    machine.plug(1, ",".join(map(str, range(1, 64, 2))))
    assert machine.discover()["gres"][0]["cores"] == "16-31"


@pytest.mark.parametrize(
    ("cpus", "expected"),
    [
        ("0-63", {}),
        ("0-127", {}),
        ("8-15,40-47", {"cores": "8-15"}),
        ("8-11,40-43", {"cores": "8-15", "unaligned": True}),
        ("0-15,32-47", {"unaligned": True}),
    ],
    ids=["all", "all, with absent CPUs", "one socket", "half a socket", "two sockets"],
)
def test_gpu_affinity_is_one_socket_or_none(tmp_path, cpus, expected):
    """From 25.11, _check_core_range_matches_sock in Slurm's gres.c takes only all cores or exactly one socket's."""
    machine = Machine(tmp_path, socket_of=lambda core: core // 8)
    machine.install_nvidia_smi([{"name": "Tesla T4", "bus": 1}])
    machine.plug(1, cpus)
    assert machine.discover()["gres"] == [{"name": "gpu", "type": "t4", "count": 1, "file": "/dev/nvidia0", **expected}]


def test_device_file_follows_the_minor_number_and_not_the_index(machine):
    machine.install_nvidia_smi([{"name": "Tesla T4", "minor": 3}, {"name": "NVIDIA A30", "minor": 0}])
    assert [(gpu["type"], gpu["file"]) for gpu in machine.discover()["gres"]] == [
        ("a30", "/dev/nvidia0"),
        ("t4", "/dev/nvidia3"),
    ]


@pytest.mark.parametrize(
    ("product", "expected"),
    [
        ("NVIDIA RTX A6000", "rtx_a6000"),
        ("NVIDIA GeForce RTX 4090", "rtx_4090"),
        ("NVIDIA A100-SXM4-40GB", "a100-sxm4-40gb"),
        ("NVIDIA A100 80GB PCIe", "a100_80gb_pcie"),
        ("TITAN X (Pascal)", "titan_x"),
        ("AMD Instinct MI210", "mi210"),
    ],
)
def test_type_is_the_model_and_part_of_what_autodetect_finds(product, expected):
    assert gpu_type(product) == expected
    assert expected in product.lower().replace(" ", "_")


def test_mig_instances_take_the_place_of_their_gpu(machine):
    machine.install_nvidia_smi([{"name": "NVIDIA A30", "mig": [["2g.12gb", 1]]}, {"name": "NVIDIA A30", "mig": []}])
    machine.write("proc/driver/nvidia-caps/mig-minors", "config 1\ngpu0/gi1/access 12\ngpu0/gi1/ci0/access 13")
    files = "/dev/nvidia0,/dev/nvidia-caps/nvidia-cap12,/dev/nvidia-caps/nvidia-cap13"
    assert machine.discover()["gres"] == [{"name": "gpu", "type": "a30_2g.12gb", "count": 1, "multiple_files": files}]
    assert "/dev/nvidia1 is left out" in machine.warnings[0]


def test_mig_profiles_of_a_real_listing(machine):
    machine.install_nvidia_smi([{"name": "NVIDIA H100 80GB HBM3", "mig": [["", n] for n in range(4)]}])
    report = OnlyBinDir(machine.root).run(["nvidia-smi", "-q", "-x"])
    minors = "".join(f"gpu0/gi{n}/access 1\ngpu0/gi{n}/ci0/access 2\n" for n in range(4))
    devices = parse_nvidia(report, public_sample("slurm/nvidia-smi-L-h100-mig.txt").read_text(), minors, [])
    assert [device.type for device in devices] == [
        f"h100_80gb_hbm3_{profile}" for profile in ("3g.40gb", "2g.20gb", "1g.10gb", "1g.10gb")
    ]


def test_broken_driver_is_an_error_only_where_there_are_gpus(machine):
    machine.install_nvidia_smi()
    assert machine.discover()["gres"] == []
    machine.plug(1, "0-63")
    with pytest.raises(CommandError, match="communicate with the NVIDIA driver"):
        machine.discover()


def test_gpus_without_a_driver_get_a_warning(machine):
    machine.plug(1, "0-63")
    assert machine.discover()["gres"] == []
    assert "nvidia-smi is missing" in machine.warnings[0]


def test_cut_off_report_is_an_error():
    with pytest.raises(ParseError, match="broken XML"):
        parse_nvidia("<nvidia_smi_log><gpu>", "", "", [])


def test_amd_gpus(machine):
    nodes = "sys/class/kfd/kfd/topology/nodes"
    machine.write(f"{nodes}/0/properties", "cpu_cores_count 32\nsimd_count 0\ndrm_render_minor 0")
    for node, minor, bus in ((1, 128, 0x03), (2, 129, 0xC1)):
        facts = f"simd_count 416\ngfx_target_version 90010\nlocation_id {bus << 8}\ndomain 0\ndrm_render_minor {minor}"
        machine.write(f"{nodes}/{node}/properties", facts)
    machine.write("sys/class/drm/renderD128/device/product_name", "AMD Instinct MI210")
    machine.plug(0xC1, "16-31,48-63", vendor="0x1002")
    assert machine.discover()["gres"] == [
        {"name": "gpu", "type": "mi210", "count": 1, "file": "/dev/dri/renderD128"},
        {"name": "gpu", "type": "gfx90a", "count": 1, "file": "/dev/dri/renderD129", "cores": "16-31"},
    ]


def plug_amd(machine, minor, location, domain=0, **files):
    """A node of the driver's topology. `files` are those of its PCI device, which a later partition does not have."""
    facts = (
        f"simd_count 152\ngfx_target_version 90402\nlocation_id {location}\ndomain {domain}\ndrm_render_minor {minor}"
    )
    machine.write(f"sys/class/kfd/kfd/topology/nodes/{minor - 127}/properties", facts)
    for name, content in ({"vendor": "0x1002", **files} if files else {"modalias": "platform:amdgpu_xcp"}).items():
        machine.write(f"sys/class/drm/renderD{minor}/device/{name}", content)


@pytest.mark.parametrize(
    ("mode", "partitions", "kind", "first", "second"),
    [
        ("CPX", 8, "mi300x_cpx", "[128-135]", "[136-143]"),
        ("DPX", 2, "mi300x_dpx", "[128-129]", "[136-137]"),
        ("SPX", 1, "mi300x", "128", "136"),
    ],
)
def test_partitions_of_an_mi300_are_of_one_type_and_as_close_as_their_gpu(
    machine, mode, partitions, kind, first, second
):
    """kfd_topology.c in Linux ORs a partition's number into location_id, and amdgpu_xcp.c gives all but the first a
    platform device. The numbers are as in the CPX topology that ROCm's k8s-device-plugin publishes."""
    for minor, location, cpus in ((128, 1280, "0-15,32-47"), (136, 9984, "16-31,48-63")):
        plug_amd(machine, minor, location, product_name="AMD Instinct MI300X", current_compute_partition=mode)
        machine.plug(location >> 8, cpus, vendor="0x1002")
        for number in range(1, partitions):
            plug_amd(machine, minor + number, location | number)
    assert machine.discover()["gres"] == [
        {"name": "gpu", "type": kind, "count": partitions, "file": f"/dev/dri/renderD{minors}", "cores": cores}
        for minors, cores in ((first, "0-15"), (second, "16-31"))
    ]


@pytest.mark.parametrize("second", [(512, 1), (513, 0)], ids=["another PCI domain", "another PCI function"])
def test_whole_gpus_in_one_slot_are_no_partitions(machine, second):
    for minor, place in ((128, (512, 0)), (136, second)):
        plug_amd(machine, minor, *place, product_name="AMD Instinct MI300A", current_compute_partition="SPX")
    assert [(gpu["type"], gpu["count"]) for gpu in machine.discover()["gres"]] == [("mi300a", 2)]
