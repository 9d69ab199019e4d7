"""A private copy of a root folder, with its own processes, mounts and a network of only loopback."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.cluster.harness.waiting import wait_until
from tests.support import bytecode

__all__ = ["PATH", "Sandbox", "wait_until"]

PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# The last command waits on a pipe from the test, so everything inside ends when the test's process does.
_BOOT = r"""
lower=$1 base=$2 root=$2/root
mount -t overlay overlay -o "lowerdir=$lower,upperdir=$base/upper,workdir=$base/overlay" "$root"
mount -t proc proc "$root/proc"
mount -t sysfs sysfs "$root/sys"
mount -t tmpfs cgroup "$root/sys/fs/cgroup"
mount -t tmpfs -o mode=755 run "$root/run"
mount -t tmpfs -o mode=755 dev "$root/dev"
cp -a /dev/null /dev/zero /dev/random /dev/urandom /dev/fd /dev/stdin /dev/stdout /dev/stderr "$root/dev/"
for n in 0 1 2 3 4 5 6 7; do mknod -m 666 "$root/dev/nvidia$n" c 1 3; done
mkdir -m 1777 "$root/dev/shm"
mount --bind /tmp "$root/tmp"
mkdir -p "$root/etc/slurm" "$root/var/log/slurm" "$root/cluster/work"
mount --bind "$base/etc" "$root/etc/slurm"
mount --bind "$base/log" "$root/var/log/slurm"
mount --bind "$base/work" "$root/cluster/work"
[ -z "$3" ] || { mkdir -p "$root$4"; mount --bind "$3" "$root$4"; }
hostname head
printf '127.0.0.1 localhost head\n' > "$root/etc/hosts"
: > "$root/etc/resolv.conf"
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # without a second address, slurmdbd cannot resolve its own
exec chroot "$root" bash -c 'echo ready; cat > /dev/null; exit'
"""


class Sandbox:
    """/tmp is the host's. `etc`, `log` and `work` are /etc/slurm, /var/log/slurm and /cluster/work inside."""

    def __init__(self, lower):
        self.base = Path(tempfile.mkdtemp(prefix="hpcops-slurm-", dir="/tmp"))
        self.base.chmod(0o755)
        self.etc, self.log, self.work = self.base / "etc", self.base / "log", self.base / "work"
        for name in ("root", "upper", "overlay", "etc", "log", "work"):
            (self.base / name).mkdir()
        self.log.chmod(0o777)
        self.work.chmod(0o777)
        spaces = ["--mount", "--net", "--pid", "--uts", "--ipc", "--fork", "--kill-child"]
        kept = bytecode.folder_for_guests()
        self._holder = subprocess.Popen(
            ["unshare", *spaces, "sh", "-ec", _BOOT, "sh", lower, self.base, kept or "", bytecode.INSIDE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": PATH},
        )
        if self._holder.stdout.readline() != b"ready\n":
            self.close()
            raise RuntimeError("The sandbox did not start; its error is above.")
        self.pid = int(Path(f"/proc/{self._holder.pid}/task/{self._holder.pid}/children").read_text())
        self.root = Path(f"/proc/{self.pid}/root")
        if kept:
            bytecode.install_in(self.root)

    def close(self):
        self._holder.communicate()
        shutil.rmtree(self.base)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def enter(self, user="root"):
        """The words that make a command run inside."""
        words = ["nsenter", f"--target={self.pid}", "--mount", "--net", "--pid", "--uts", "--ipc", "--root"]
        words += ["/usr/bin/env", "--chdir=/cluster/work", "--unset=HPCOPS_BYTECODE", f"PATH={PATH}", f"USER={user}"]
        if user != "root":
            group = self.run("id", "-g", user).strip()
            words += ["setpriv", f"--reuid={user}", f"--regid={group}", "--init-groups"]
        return words

    def attempt(self, *argv, user="root", stdin="", env=None, timeout=300):
        return subprocess.run(
            [*self.enter(user), *map(str, argv)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env={"PATH": os.environ["PATH"] + os.pathsep + PATH, "LC_ALL": "C", **(env or {})},
            timeout=timeout,
            check=False,
        )

    def run(self, *argv, **options):
        done = self.attempt(*argv, **options)
        if done.returncode:
            raise RuntimeError(f"{argv} exited {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout

    def spawn(self, name, *argv, user="root"):
        """Start a process that outlives the call, with its output in `log`. Returns its id inside."""
        script = f'setsid "$@" < /dev/null >> /var/log/slurm/{name}.out 2>&1 & echo $!'
        return int(self.run("sh", "-c", script, "sh", *argv, user=user))

    def is_running(self, pid):
        return (self.root / f"proc/{pid}").exists()

    def wrappers(self, commands, user="root"):
        """A folder of commands that the host can start and that run inside."""
        folder = self.base / f"bin-{user}"
        folder.mkdir(exist_ok=True)
        for command in commands:
            if not (folder / command).exists():
                (folder / command).write_text(f'#!/bin/sh\nexec {shlex.join([*self.enter(user), command])} "$@"\n')
                (folder / command).chmod(0o755)
        return folder
