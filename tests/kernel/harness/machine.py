"""A virtual machine with a kernel of its own, for what containers cannot show: cgroups and swap."""

import platform
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.cluster.harness import roots
from tests.cluster.harness.hosts_image import LOGIN
from tests.cluster.harness.own_slurm import OWN
from tests.cluster.harness.sandbox import PATH, wait_until
from tests.kernel.harness.image import boot_files

NAME = "vm1"
CPUS = 2
MEMORY_MB = 1024
GPUS = ("/dev/nvidia0", "/dev/nvidia1")

# QEMU has a network namespace with only loopback, where port 22 leads to the machine. The innermost command waits
# on a pipe from the test, so however the test's process ends, the machine ends with it.
_HOLD = r"""
base=$1
shift
unshare --net --pid --fork --kill-child sh -ec '
    ip link set lo up
    ("$@" || true; touch "$0/ended") < /dev/null >> "$0/console" 2>&1 &
    echo ready
    exec cat > /dev/null' "$base" "$@"
rm -rf --one-file-system "$base"
"""


def why_unavailable():
    """The reason why no virtual machine can run here, or None."""
    if platform.machine() != "x86_64":
        return "the real-kernel tier needs an x86-64 machine"
    missing = [name for name in ("qemu-system-x86_64", "mke2fs", "ssh") if not shutil.which(name, path=PATH)]
    if missing:
        return f"the real-kernel tier needs {', '.join(missing)}; `make test-ci` installs them"
    return roots.why_unavailable()


class Machine:
    """`with Machine("24.11") as machine:` gives one booted host, NAME, which `Site` takes in place of `Hosts`.

    It has the stand-in devices GPUS, and no swap. Nothing that it writes is kept. The processor is emulated, so that
    a module call takes about 10 s: make few. `kernel_options` go on the kernel's command line.
    """

    def __init__(self, release, kernel_options=()):
        self.release = release
        self.names = [NAME]
        # Everything is slow, and more so beside other tests.
        self.variables = {"slurm_timeout": 300}
        prefix = OWN[release].prefix if release in OWN else None
        self._path = f"{prefix}/bin:{prefix}/sbin:{PATH}" if prefix else PATH
        if prefix:
            self.variables["slurm_bin_dir"] = f"{prefix}/bin"
        files = boot_files(release)
        self.base = Path(tempfile.mkdtemp(prefix="hpcops-kernel-", dir="/tmp"))
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.base / "key"], check=True)
        self._holder = subprocess.Popen(
            ["sh", "-c", _HOLD, "sh", self.base, *self._qemu(files, kernel_options)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": PATH, "TMPDIR": str(self.base)},
            start_new_session=True,
        )
        try:
            if self._holder.stdout.readline() != b"ready\n":
                raise RuntimeError("The machine's network did not start; its error is above.")
            self._write_ssh_client()
            wait_until(self._is_up, lambda: f"{NAME} to boot\n{self.console()}", timeout=600)
        except BaseException:
            self.close()
            raise

    def close(self):
        self._holder.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def console(self):
        return (self.base / "console").read_text(errors="replace")

    def host_vars(self, name):
        """Inventory variables that reach the host over SSH, as a user who may use sudo."""
        return {
            "ansible_user": LOGIN,
            "ansible_ssh_executable": str(self.base / "ssh"),
            "ansible_ssh_transfer_method": "piped",
            "ansible_ssh_timeout": 120,
            "ansible_control_path_dir": str(self.base / "control"),
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def attempt(self, name, *argv, user="root", stdin="", timeout=600):
        """Run a command on the host. Calls share one SSH connection of root's, so another user passes no login."""
        words = ["runuser", "-u", user, "--"] if user != "root" else []
        words += ["env", "--chdir=/tmp", "LC_ALL=C", f"PATH={self._path}"]
        shared = ["-o", "ControlMaster=auto", "-o", "ControlPersist=yes", "-o", f"ControlPath={self.base}/root"]
        return subprocess.run(
            [self.base / "ssh", *shared, f"root@{name}", shlex.join([*words, *map(str, argv)])],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={"PATH": PATH},
            timeout=timeout,
            check=False,
        )

    def run(self, name, *argv, **options):
        done = self.attempt(name, *argv, **options)
        if done.returncode:
            raise RuntimeError(f"{argv} on {name} exited {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout

    def _qemu(self, files, kernel_options):
        key = (self.base / "key.pub").read_text().split()[1]
        options = ["root=/dev/nvme0n1", "rw", "rootwait", "console=ttyS0", "quiet", "panic=-1", "mitigations=off"]
        # At random addresses, QEMU would translate each program anew at each start.
        options += ["norandmaps", "no_timer_check", f"systemd.hostname={NAME}", f"tests.key={key}", *kernel_options]
        return [
            *("qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"),
            *("-accel", "tcg", "-smp", f"{CPUS},sockets=1,cores={CPUS},threads=1", "-m", str(MEMORY_MB)),
            *("-kernel", files / "vmlinuz", "-append", " ".join(options)),
            *("-drive", f"file={str(files / 'disk').replace(',', ',,')},format=raw,if=none,id=disk,snapshot=on"),
            *("-device", "nvme,drive=disk,serial=disk"),
            *("-netdev", "user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:22-:22"),
            *("-device", "virtio-net-pci,netdev=net,romfile="),
            *("-serial", "stdio", "-serial", "null", "-serial", "null"),
        ]

    def _write_ssh_client(self):
        """`base`/ssh is ssh in QEMU's network namespace, with the machine's key and none of the user's settings."""
        settings = ["HostName 127.0.0.1", f"IdentityFile {self.base}/key", "IdentitiesOnly yes", "IdentityAgent none"]
        settings += ["StrictHostKeyChecking no", "UserKnownHostsFile /dev/null", "LogLevel ERROR", "BatchMode yes"]
        settings += ["KexAlgorithms curve25519-sha256", "ConnectTimeout 5"]
        (self.base / "ssh_config").write_text("".join(f"{line}\n" for line in settings))
        unshare = Path(f"/proc/{self._holder.pid}/task/{self._holder.pid}/children").read_text().strip()
        words = ["nsenter", f"--target={unshare}", "--net", "ssh", "-F", str(self.base / "ssh_config")]
        (self.base / "ssh").write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (self.base / "ssh").chmod(0o755)

    def _is_up(self):
        if (self.base / "ended").exists():
            raise RuntimeError(f"{NAME} did not boot:\n{self.console()}")
        return self.attempt(NAME, "systemctl", "is-active", "multi-user.target").returncode == 0
