"""Whole Debian hosts with systemd and SSH, on a network that only they and their SSH client can reach."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from typing import NamedTuple

from tests.cluster.harness.hosts_image import LOGIN, host_root
from tests.cluster.harness.own_slurm import OWN
from tests.cluster.harness.roots import LIKE_DEBIAN
from tests.cluster.harness.sandbox import PATH, wait_until
from tests.support import bytecode

_NETWORK = "10.77.0"

# The innermost command waits on a pipe from the test. However the test's process ends, every host ends with it,
# and what is left on the machine is removed.
_HOLD = r"""
base=$1 cgroup=$2 network=$3
unshare --mount --net --pid --fork --kill-child --mount-proc sh -ec '
    mount -t tmpfs run /run
    mount -t tmpfs -o mode=755 disks "$1/disks"
    ip link set lo up
    ip link add switch type bridge
    ip address add "$2.1/24" dev switch
    ip link set switch up
    echo ready
    exec cat > /dev/null' sh "$base" "$network"
find "$cgroup" -depth -type d -delete
rm -rf --one-file-system "$base"
"""

_ASSEMBLE = r"""
lower=$1 disk=$2 name=$3 address=$4
mkdir -p "$disk/root" "$disk/upper" "$disk/overlay"
mount -t overlay overlay -o "lowerdir=$lower,upperdir=$disk/upper,workdir=$disk/overlay" "$disk/root"
ip netns add "$name"
ip link add "port${address##*.}" master switch up type veth peer name eth0 netns "$name"
ip -n "$name" address add "$address/24" dev eth0
ip -n "$name" link set eth0 up
ip -n "$name" link set lo up
"""

# A host sees only its own part of the cgroup v2 tree, whichever version the machine uses, and its own uptime.
# systemd-nspawn gives each boot a new boot_id, and exits with 133 when the host asks for a reboot.
_BOOT = r"""
root=$1 name=$2 cgroup=$3 status=133
shift 3
while [ $status = 133 ]; do
    [ ! -d "$cgroup" ] || find "$cgroup" -depth -type d -delete
    mkdir "$cgroup"
    sh -ec 'echo $$ > "$0/cgroup.procs"; exec "$@"' "$cgroup" \
        unshare --cgroup --pid --mount-proc --time --boottime "-$(cut -d . -f 1 /proc/uptime)" --fork \
        sh -ec 'umount --recursive --lazy /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup; exec "$@"' sh \
        systemd-nspawn --boot --directory="$root" --machine="$name" --register=no --keep-unit --console=pipe \
        --network-namespace-path="/run/netns/$name" --resolv-conf=off --timezone=off --link-journal=no \
        --system-call-filter=bpf "$@"
    status=$?
done
"""

# Linux 6.18 gives each CPU its own batch of 4,096 namespace ids, and refuses to bind-mount a mount namespace whose id
# is lower than the caller's. Slurm's private /tmp would then fail on some CPUs. A new batch is above every host's id.
_RENEW_NAMESPACE_IDS = """
import ctypes, os
unshare, CLONE_NEWUTS = ctypes.CDLL(None).unshare, 0x04000000
for cpu in os.sched_getaffinity(0):
    os.sched_setaffinity(0, [cpu])
    for _ in range(4096):
        unshare(CLONE_NEWUTS)
"""


class SavedDisks(NamedTuple):
    lower: Path
    folder: Path  # what each host has changed in `lower`, and the folders that hosts share
    shared: list


class Hosts:
    """`with Hosts("24.11", ["ctl1", "n1"]) as hosts:` gives booted hosts whose names resolve to one another.

    They have Python but no Slurm, which apt installs from a repository on their disks. With `preinstalled`, Slurm,
    munge and MariaDB are there already, unconfigured and stopped. Disks are kept in memory. `variables` holds the
    inventory variables that Slurm needs on such hosts. `root` is a folder to boot in place of the usual one,
    and `saved` is what `save` returned for hosts of these names. Without `quick_start`, their Python loads no
    start-up file of the tests.

    On Debian 13, installing slurmd takes 90 s unless a policy-rc.d keeps the package from starting it unconfigured.
    """

    def __init__(self, release, names, preinstalled=False, root=None, saved=None, quick_start=True):
        self.release = release
        self.names = list(names)
        # Slurm's cgroup plugins cannot work here. The hosts get no cpuset or memory controller, and slurmd refuses
        # cgroup v2 altogether on a kernel that also has v1 mounted. 22.05 cannot disable the plugin, but its v1
        # touches nothing unless another plugin asks.
        self.variables = {
            "slurm_config": {
                "ProctrackType": "proctrack/linuxproc",
                "TaskPlugin": "task/affinity",
                "JobAcctGatherType": "jobacct_gather/linux",
            },
            "slurm_cgroup_config": {"CgroupPlugin": "cgroup/v1" if release == "22.05" else "disabled"},
        }
        self.prefix = OWN[release].prefix if release in OWN else None
        self._path = f"{self.prefix}/bin:{self.prefix}/sbin:{PATH}" if self.prefix else PATH
        self.finding_slurm = {"slurm_bin_dir": f"{self.prefix}/bin"} if self.prefix else {}
        self.variables.update(self.finding_slurm)
        self._lower = saved.lower if saved else root or host_root(release, preinstalled)
        self._shared = []
        self.base = Path(tempfile.mkdtemp(prefix="hpcops-hosts-", dir="/tmp"))
        (self.base / "disks").mkdir()
        self._cgroup = _own_cgroup() / self.base.name
        self._cgroup.mkdir()
        self._boots = {}
        self._bytecode = bytecode.folder_for_guests() if quick_start else None
        self._holder = subprocess.Popen(
            ["sh", "-c", _HOLD, "sh", self.base, self._cgroup, _NETWORK],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": PATH},
            start_new_session=True,
        )
        try:
            self._start(saved)
        except BaseException:
            self.close()
            raise

    def close(self):
        self._holder.communicate()
        for boot in self._boots.values():
            boot.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def address(self, name):
        return f"{_NETWORK}.{self.names.index(name) + 11}"

    def root(self, name):
        """The host's disk, also while it is off. It lacks /run, /dev, /proc and /sys; use `run` for those."""
        return Path(f"/proc/{self._pid}/root{self._disk(name)}/root")

    def host_vars(self, name):
        """Inventory variables that reach the host over SSH, as a user who may use sudo."""
        return {
            "ansible_host": self.address(name),
            "ansible_user": LOGIN,
            "ansible_ssh_executable": str(self.base / "ssh"),
            # Ansible's own, without compression.
            "ansible_ssh_args": "-o ControlMaster=auto -o ControlPersist=60s",
            "ansible_ssh_transfer_method": "piped",
            "ansible_control_path_dir": str(self.base / "control"),
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def attempt(self, name, *argv, user="root", stdin="", timeout=300):
        """Run a command on a host, without SSH."""
        init = self._init(name)
        if not init:
            return subprocess.CompletedProcess(argv, 255, "", f"{name} is off")
        words = ["nsenter", f"--target={init}", "--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup", "--time"]
        words += ["--root", "/usr/bin/env", "--chdir=/tmp"]
        if user != "root":
            words += ["runuser", "-u", user, "--"]
        return subprocess.run(
            [*words, *map(str, argv)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={"PATH": self._path, "LC_ALL": "C", "HOME": "/root", "DEBIAN_FRONTEND": "noninteractive"},
            timeout=timeout,
            check=False,
        )

    def run(self, name, *argv, **options):
        done = self.attempt(name, *argv, **options)
        if done.returncode:
            raise RuntimeError(f"{argv} on {name} exited {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout

    def prepare_by_hand(self, name):
        """For a test that starts Slurm itself: the user, folders and units that only Debian's packages bring."""
        if self.release in OWN:
            self.run(name, "sh", "-ec", LIKE_DEBIAN)
        for daemon in ("slurmctld", "slurmd", "slurmdbd") if self.prefix else ():
            unit = f"[Service]\nExecStart={self.prefix}/sbin/{daemon} -D\nKillMode=process\n"
            path = self.root(name) / f"etc/systemd/system/{daemon}.service"
            path.write_text(f"[Unit]\nAfter=munge.service\n{unit}[Install]\nWantedBy=multi-user.target\n")

    def boot_id(self, name):
        """Differs after every boot, and is empty in between. Ansible's reboot module watches the same file.

        No command reads it. A shutdown stops every process, nsenter then stops too, and the host waits for it for ever.
        """
        try:
            return Path(f"/proc/{self._init(name)}/root/proc/sys/kernel/random/boot_id").read_text().strip()
        except OSError:
            return ""

    def power_off(self, name):
        """Pull the plug. Connections to the host are refused from then on."""
        os.kill(self._init(name), signal.SIGKILL)
        self._boots.pop(name).wait()

    def power_on(self, name):
        self._boot(name)
        self.wait_until_up(name)

    def wait_until_up(self, name):
        def is_up():
            if self._boots[name].poll() is not None:
                raise RuntimeError(f"{name} did not boot:\n{self._console(name).read_text(errors='replace')}")
            return self.attempt(name, "systemctl", "is-active", "ssh.service", "dbus.socket").stdout == "active\n" * 2

        wait_until(is_up, lambda: f"{name} to boot\n{self._console(name).read_text(errors='replace')}")

    def share(self, path, names):
        """Make `path` one folder on these hosts, as NFS would. It starts empty. This reboots the hosts."""
        self._mount_shared(path, names)
        for name in names:
            # A running host has its own mounts, which it copies from its disk's when it boots.
            self.power_off(name)
            self._boot(name)
        for name in names:
            self.wait_until_up(name)

    def save(self, folder):
        """Shut the hosts down and keep their disks in this folder, for any number of later `Hosts` to start from."""
        for name in self.names:
            self.attempt(name, "systemctl", "--no-block", "poweroff")
        for name in self.names:
            self._boots.pop(name).wait(120)
            self._outside('cp -a "$1" "$2"', self._disk(name) / "upper", folder / name)
        for number in range(len(self._shared)):
            self._outside('cp -a "$1" "$2"', self._disk(f"shared.{number}"), folder)
        return SavedDisks(self._lower, folder, self._shared)

    def allow_job_namespaces(self):
        """Call this after the nodes have booted, and before a job with a private /tmp starts."""
        subprocess.run([sys.executable, "-c", _RENEW_NAMESPACE_IDS], check=True)

    def set_gpus(self, name, count):
        """Give the host this many devices from /dev/nvidia0 on, now and after reboots."""
        (self.root(name) / "etc/stand-in-gpus").write_text(f"{count}\n")
        self.run(name, "/usr/local/sbin/stand-in-gpus")

    def _start(self, saved):
        if self._holder.stdout.readline() != b"ready\n":
            raise RuntimeError("The hosts' network did not start; its error is above.")
        self._pid = _only_child(_only_child(self._holder.pid))
        self._write_ssh_client()
        known = "".join(f"{self.address(name)} {name}\n" for name in self.names)
        for name in self.names:
            lower = f"{saved.folder / name}:{self._lower}" if saved else self._lower
            self._outside(_ASSEMBLE, lower, self._disk(name), name, self.address(name))
            files = {
                "hostname": f"{name}\n",
                "hosts": f"127.0.0.1 localhost\n{known}",
                "resolv.conf": "",
                "machine-id": f"{uuid.uuid4().hex}\n",
                "ssh/authorized_keys": (self.base / "key.pub").read_text(),
            }
            for path, content in files.items():
                (self.root(name) / "etc" / path).write_text(content)
            if self._bytecode:
                bytecode.install_in(self.root(name))
        for number, (path, names) in enumerate(saved.shared if saved else []):
            self._outside('cp -a "$1" "$2"', saved.folder / f"shared.{number}", self.base / "disks")
            self._mount_shared(path, names)
        for name in self.names:
            self._boot(name)
        for name in self.names:
            self.wait_until_up(name)

    def _mount_shared(self, path, names):
        folder = self._disk(f"shared.{len(self._shared)}")
        self._shared.append((path, names))
        for name in names:
            self._outside('mkdir -p "$1" "$2"; mount --bind "$1" "$2"', folder, f"{self._disk(name)}/root{path}")

    def _write_ssh_client(self):
        """`base`/ssh is ssh on the hosts' network, with their key and none of the user's settings."""
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.base / "key"], check=True)
        settings = [f"User {LOGIN}", f"IdentityFile {self.base}/key", "IdentitiesOnly yes", "IdentityAgent none"]
        settings += ["StrictHostKeyChecking no", "UserKnownHostsFile /dev/null", "LogLevel ERROR"]
        settings += ["KexAlgorithms curve25519-sha256"]
        settings += [f"Host {name}\n  HostName {self.address(name)}" for name in self.names]
        (self.base / "ssh_config").write_text("".join(f"{line}\n" for line in settings))
        words = ["nsenter", f"--target={self._pid}", "--net", "ssh", "-F", str(self.base / "ssh_config")]
        (self.base / "ssh").write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (self.base / "ssh").chmod(0o755)

    def _boot(self, name):
        mounts = [f"--bind={self._bytecode}:{bytecode.INSIDE}"] if self._bytecode else []
        with self._console(name).open("a") as console:
            self._boots[name] = subprocess.Popen(
                self._beside_hosts("-c", _BOOT, self._disk(name) / "root", name, self._cgroup / name, *mounts),
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                env={"PATH": PATH, "SYSTEMD_NSPAWN_TMPFS_TMP": "0", "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"},
                start_new_session=True,
            )

    def _outside(self, script, *arguments):
        subprocess.run(self._beside_hosts("-ec", script, *arguments), env={"PATH": PATH}, check=True)

    def _beside_hosts(self, flags, script, *arguments):
        return ["nsenter", f"--target={self._pid}", "--mount", "--net", "--pid", "sh", flags, script, "sh", *arguments]

    def _init(self, name):
        """The id of the host's systemd, or None while it is off."""
        try:
            pids = (self._cgroup / name / "payload/init.scope/cgroup.procs").read_text().split()
            return next((int(pid) for pid in pids if "\t1\nNSpgid" in Path(f"/proc/{pid}/status").read_text()), None)
        except OSError:
            return None

    def _disk(self, name):
        return self.base / "disks" / name

    def _console(self, name):
        return self.base / f"{name}.console"


def _only_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def _own_cgroup():
    """This process's folder in the cgroup v2 tree. Hosts live beneath it, so its limits hold for them too."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    tree = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
    if tree is None:
        raise RuntimeError("Test hosts need cgroup v2 to be mounted, alone or beside v1.")
    return Path(tree + Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip())
