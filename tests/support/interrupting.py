"""Interrupting a run while a stand-in package's script waits."""

import contextlib
import os
import signal
import subprocess

from tests.cluster.harness.sandbox import wait_until
from tests.support.paths import ROOT
from tests.support.run import ansible_env, playbook_argv


@contextlib.contextmanager
def paused_run(playbook, site, host, place):
    """Enters when `host` waits at `place`, such as `after-munge`. Leaving kills Ansible, and lets the script go on."""
    disk, log = site.hosts.root(host), site.hosts.base / "paused-run.log"
    (disk / f"pause-{place}").touch()
    with log.open("w") as output:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        argv = playbook_argv(playbook, site.inventory())
        process = subprocess.Popen(argv, cwd=ROOT, env=ansible_env(), start_new_session=True, **pipes)
    try:
        wait_until(lambda: (disk / "paused").exists() or process.poll() is not None, log.read_text, 600)
        assert process.poll() is None, log.read_text()
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        (disk / f"pause-{place}").unlink()
        (disk / "paused").unlink(missing_ok=True)


def cut_power(playbook, site, host, place):
    with paused_run(playbook, site, host, place):
        site.hosts.power_off(host)
    site.hosts.power_on(host)
