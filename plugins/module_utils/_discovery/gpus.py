"""Finds NVIDIA GPUs and MIG instances with nvidia-smi, and AMD GPUs through the amdgpu driver."""

import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple
from xml.etree import ElementTree

from .._errors import CommandError, ParseError
from .._runner import Runner
from .sysfs import Sysfs

_NVIDIA_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"
_NO_GPU_MESSAGES = ("couldn't communicate with the NVIDIA driver", "No devices were found")


class Device(NamedTuple):
    type: Optional[str]
    files: Tuple[str, ...]  # several for a MIG instance
    pci_address: str


class _KfdNode(NamedTuple):
    minor: int
    domain: int
    location: int
    target: int

    @property
    def file(self) -> str:
        return f"/dev/dri/renderD{self.minor}"

    @property
    def folder(self) -> str:
        return f"sys/class/drm/renderD{self.minor}/device"


def gpu_type(product: str) -> Optional[str]:
    """Strip only the brand. Slurm's AutoDetect accepts any part of the name, in lower case with underscores."""
    name = re.match(r"[a-z0-9_.+-]*", product.strip().lower().replace(" ", "_"))
    return re.sub(r"^((nvidia|tesla|geforce|amd|instinct)_)+", "", name.group() if name else "").strip("_") or None


def nvidia_devices(sysfs: Sysfs, runner: Runner, warnings: List[str]) -> List[Device]:
    on_bus = sum(
        sysfs.read(f"{device}/vendor") == _NVIDIA_VENDOR and sysfs.read(f"{device}/class").startswith(_DISPLAY_CLASS)
        for device in sysfs.entries("sys/bus/pci/devices")
    )
    if not runner.find("nvidia-smi"):
        if on_bus:
            warnings.append(f"{on_bus} NVIDIA GPUs are left out, as nvidia-smi is missing. Install the NVIDIA driver.")
        return []
    query = runner.attempt(["nvidia-smi", "-q", "-x"])
    if query.rc:
        # Nodes without GPUs often use the same image as GPU nodes, so they have nvidia-smi too.
        if not on_bus and any(words in query.stdout + query.stderr for words in _NO_GPU_MESSAGES):
            return []
        raise CommandError(f"The GPUs cannot be counted. {query.error()}")
    listing = runner.run(["nvidia-smi", "-L"]) if "<mig_device>" in query.stdout else ""
    return parse_nvidia(query.stdout, listing, sysfs.read("proc/driver/nvidia-caps/mig-minors"), warnings)


def parse_nvidia(report: str, listing: str, mig_minors: str, warnings: List[str]) -> List[Device]:
    """Parse `nvidia-smi -q -x`, `nvidia-smi -L` (the only source of MIG profiles) and the driver's mig-minors."""
    try:
        gpus = ElementTree.fromstring(report).findall("gpu")
    except ElementTree.ParseError as error:
        raise ParseError(f"`nvidia-smi -q -x` printed broken XML: {error}.") from error
    profiles = _mig_profiles(listing)
    minors = dict(re.findall(r"^(\S+)/access ([0-9]+)$", mig_minors, re.MULTILINE))
    devices = []
    # The minor number names the device file, and need not be nvidia-smi's index.
    for gpu in sorted(gpus, key=lambda gpu: _number(gpu, "minor_number")):
        minor = _number(gpu, "minor_number")
        # sysfs writes the PCI domain with four digits, and nvidia-smi with eight.
        address = re.sub(r"^0+(?=[0-9a-f]{4}:)", "", gpu.get("id", "").lower())
        physical = Device(gpu_type(gpu.findtext("product_name", "")), (f"/dev/nvidia{minor}",), address)
        instances = gpu.findall("mig_devices/mig_device")
        if gpu.findtext("mig_mode/current_mig") != "Enabled":
            devices.append(physical)
        elif not instances:
            warnings.append(f"{physical.files[0]} is left out: it is in MIG mode and has no instance. Create one.")
        for instance in instances:
            parent = f"gpu{minor}/gi{_number(instance, 'gpu_instance_id')}"
            try:
                profile = profiles[gpu.findtext("uuid", ""), _number(instance, "index")]
                caps = [minors[parent], minors[f"{parent}/ci{_number(instance, 'compute_instance_id')}"]]
            except KeyError as error:
                raise ParseError(f"The MIG instance {parent} is not in `nvidia-smi -L` or mig-minors.") from error
            files = (*physical.files, *(f"/dev/nvidia-caps/nvidia-cap{cap}" for cap in caps))
            devices.append(Device(f"{physical.type}_{profile}", files, address))
    return devices


def amd_devices(sysfs: Sysfs) -> List[Device]:
    """Return one device for each GPU, or for each compute partition of a partitioned GPU."""
    slots: Dict[Tuple[int, int], List[_KfdNode]] = {}
    for node in sorted(_kfd_nodes(sysfs)):
        # The driver puts a partition's number where the PCI function belongs.
        slots.setdefault((node.domain, node.location >> 3), []).append(node)
    found = {}
    for first, *others in slots.values():
        # Only the first partition is a PCI device. Virtual functions share a slot too, but each is a PCI device.
        if others and not any(sysfs.read(f"{node.folder}/vendor") for node in others):
            physical = _amd_device(sysfs, first)
            mode = sysfs.read(f"{first.folder}/current_compute_partition").lower() or "partition"
            part = physical._replace(type=f"{physical.type}_{mode}")
            found.update({node.minor: part._replace(files=(node.file,)) for node in (first, *others)})
        else:
            found.update({node.minor: _amd_device(sysfs, node) for node in (first, *others)})
    return [found[minor] for minor in sorted(found)]


def _kfd_nodes(sysfs: Sysfs) -> Iterator[_KfdNode]:
    for node in sysfs.entries("sys/class/kfd/kfd/topology/nodes"):
        facts = {key: int(value) for key, value in re.findall(r"(\w+) ([0-9]+)", sysfs.read(f"{node}/properties"))}
        # The driver lists the CPUs here too.
        if facts.get("simd_count"):
            keys = ("drm_render_minor", "domain", "location_id", "gfx_target_version")
            yield _KfdNode._make(facts.get(key, 0) for key in keys)


def _amd_device(sysfs: Sysfs, node: _KfdNode) -> Device:
    place, target = node.location, node.target
    architecture = f"gfx{target // 10000}{target // 100 % 100:x}{target % 100:x}" if target else None
    return Device(
        gpu_type(sysfs.read(f"{node.folder}/product_name")) or architecture,
        (node.file,),
        f"{node.domain:04x}:{place >> 8:02x}:{place >> 3 & 31:02x}.{place & 7}",
    )


def _mig_profiles(listing: str) -> Dict[Tuple[str, int], str]:
    profiles = {}
    for uuid, lines in re.findall(r"^GPU .*\(UUID: (\S+)\)((?:\n +MIG .*)*)", listing, re.MULTILINE):
        for profile, index in re.findall(r"MIG (\S+) +Device +([0-9]+):", lines):
            profiles[uuid, int(index)] = profile
    return profiles


def _number(element: ElementTree.Element, tag: str) -> int:
    text = element.findtext(tag, "").strip()
    if not text.isdigit():
        raise ParseError(f'`nvidia-smi -q -x` gives "{text}" as a {tag}. Check the GPU, or declare slurm_hardware.')
    return int(text)
