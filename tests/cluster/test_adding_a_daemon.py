"""A made-up daemon is one new file and one line, and site.yml then runs it like the others."""

import pytest

from tests.support.extending import Copy
from tests.support.run import play

PROGRAM = '#!/bin/sh\n[ "$1" != -V ] || exec echo slurm 24.11.0\nexec sleep infinity\n'


@pytest.mark.parametrize("release", ["24.11"], indirect=True)
def test_it_is_started_and_then_follows_each_change(running_site, tmp_path):
    site, copy = running_site, Copy(tmp_path)
    copy.add_daemon()
    for node in site.groups["slurm_compute"]:
        site.hosts.run(node, "install", "/dev/stdin", "/usr/local/sbin/madeupd", stdin=PROGRAM)
    assert "n[1-3]: start madeupd" in play(copy.site, site.inventory(), env=copy.env).output
    assert site.slurm("systemctl", "is-enabled", "madeupd", host="n1") == "enabled"
    assert site.hosts.attempt("ctl1", "systemctl", "cat", "madeupd").returncode
    first = site.pid("n1", "madeupd")
    play(copy.site, site.inventory(slurm_config={"KillWait": 7}), env=copy.env)
    assert len({"0", first, site.pid("n1", "madeupd")}) == 3
    assert site.job_state(site.job) == "RUNNING"
