"""What the checks of slurmd's plugins and cgroups depend on. Nodes of one kind get the same verdict from them."""

import contextlib
import glob
import hashlib
import os
import re

# Where packages and builds put Slurm's plugins, below the folder that holds sbin.
_PLUGINS = ("lib*/slurm*/*.so", "lib/*/slurm*/*.so")
_PRESENT = (
    *("/run/systemd/system", "/run/dbus/system_bus_socket"),
    *("/sys/fs/cgroup/*/tasks", "/sys/fs/cgroup/memory/memory.memsw.*", "/sys/fs/cgroup/system.slice/memory.swap.max"),
    "/sys/fs/cgroup/*/*slurmstepd.scope",
)


def node_kind(slurmd: str) -> str:
    """Return a digest, or an empty text if the plugins are not in a usual place and the node is like no other."""
    program = os.path.realpath(slurmd)
    prefix = glob.escape(os.path.dirname(os.path.dirname(program)))
    plugins = sorted(path for pattern in _PLUGINS for path in glob.glob(os.path.join(prefix, pattern)))
    with contextlib.suppress(OSError):
        facts = [
            [(path, os.stat(path).st_size, os.access(path, os.R_OK)) for path in (program, *plugins)],
            # The linker's cache lists the libraries that a plugin can load.
            hashlib.sha256(_read("/etc/ld.so.cache")).digest(),
            os.geteuid(),
            os.uname().release,
            re.findall(rb"^\S+ (\S+ cgroup2?) ", _read("/proc/self/mounts"), re.MULTILINE),
            re.findall(rb"^\d+:([^:]*):", _read("/proc/self/cgroup"), re.MULTILINE),
            _read("/sys/fs/cgroup/cgroup.controllers"),
            [sorted(glob.glob(pattern)) for pattern in _PRESENT],
        ]
        return hashlib.sha256(repr(facts).encode()).hexdigest() if plugins else ""
    return ""


def _read(path: str) -> bytes:
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read()
    return b""
