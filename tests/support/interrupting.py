"""Interrupting a run while a stand-in package's script waits."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from tests.cluster.harness.sandbox import wait_until
from tests.support.paths import ROOT
from tests.support.run import ansible_env, playbook_argv


def kill_run(process):
    """Kill ansible-playbook and its workers, which have sessions of their own since ansible-core 2.19."""
    with contextlib.suppress(ProcessLookupError, FileNotFoundError):
        os.kill(process.pid, signal.SIGSTOP)
        lists = Path(f"/proc/{process.pid}/task").glob("*/children")
        for pid in [int(pid) for path in lists for pid in path.read_text().split()]:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def paused_run(playbook, site, host, place, *options, env=None):
    """Enters when `host` waits at `place`, such as `after-munge`. Leaving kills Ansible, and lets the script go on."""
    disk, log = site.hosts.root(host), site.hosts.base / "paused-run.log"
    (disk / f"pause-{place}").touch()
    with log.open("w") as output:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        argv = playbook_argv(playbook, site.inventory(), *options)
        process = subprocess.Popen(argv, cwd=ROOT, env=ansible_env(**env or {}), start_new_session=True, **pipes)
    try:
        wait_until(lambda: (disk / "paused").exists() or process.poll() is not None, log.read_text, 600)
        assert process.poll() is None, log.read_text()
        yield
    finally:
        kill_run(process)
        process.wait()
        (disk / f"pause-{place}").unlink()
        (disk / "paused").unlink(missing_ok=True)


def cut_power(playbook, site, host, place, *options, env=None):
    with paused_run(playbook, site, host, place, *options, env=env):
        site.hosts.power_off(host)
    site.hosts.power_on(host)
