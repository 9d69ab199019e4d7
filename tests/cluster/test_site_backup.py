"""A backup controller, a configless node under another name, a login host, and hardware that shrinks."""

import contextlib
import json
import shutil

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.site import Site
from tests.support.paths import ROOT


@contextlib.contextmanager
def new_site(release):
    with Hosts(release, ["ctl1", "ctl2", "n1", "login"], preinstalled=True) as hosts:
        groups = {"slurm_controller": ["ctl1", "ctl2"], "slurm_compute": ["n1"], "slurm_login": ["login"]}
        settings = {"SlurmctldTimeout": 10, "SlurmctldLogFile": "/var/log/hpc/controller.log"}
        site = Site(hosts, groups, slurm_configless=True, slurm_config=settings)
        site.host_variables["n1"] = {"slurm_node_name": "gpu01", "slurm_node_addr": hosts.address("n1")}
        shutil.copy(ROOT / "tests/mocks/nvidia-smi", hosts.root("n1") / "usr/local/bin")
        plug_gpus(site, 2)
        yield site


@contextlib.contextmanager
def installed_site(release):
    with new_site(release) as site:
        site.hosts.share("/var/lib/slurm/slurmctld", ["ctl1", "ctl2"])
        # By its id, since only Debian's packages have made the user yet.
        site.hosts.run("ctl1", "chown", "64030:64030", "/var/lib/slurm/slurmctld")
        site.run()
        site.after_first_run = gres(site), gpus_of_a_job(site)
        yield site


def plug_gpus(site, count):
    site.hosts.set_gpus("n1", count)
    (site.hosts.root("n1") / "usr/local/bin/nvidia-smi.json").write_text(json.dumps([{"name": "NVIDIA A40"}] * count))


def gres(site):
    return site.slurm("sinfo", "-h", "-o", "%N %G")


def gpus_of_a_job(site):
    return site.slurm("srun", "--gpus=2", "printenv", "CUDA_VISIBLE_DEVICES", host="login", user="admin")


@on_one_release
def test_controllers_that_do_not_share_their_state_are_refused(release):
    with new_site(release) as site:
        played = site.run(succeeds=False, slurm_timeout=3)
        assert "ctl2 does not share StateSaveLocation with ctl1" in played.text
        assert not site.file("ctl1").exists()


@pytest.mark.keeps_state
def test_configless_node_runs_a_gpu_job_from_the_login_host_also_after_a_reboot(site):
    assert not site.file("n1").exists()
    assert site.after_first_run == (gres(site), gpus_of_a_job(site)) == ("gpu01 gpu:a40:2", "0,1")


@pytest.mark.ci_on_newest_only
def test_log_outside_the_packages_folder_is_rotated(site):
    pid = site.pid("ctl1", "slurmctld")
    site.hosts.run("ctl1", "logrotate", "--force", "/etc/logrotate.d/hpcops-slurmctld")
    assert (site.hosts.root("ctl1") / "var/log/hpc/controller.log.1").exists()
    assert "duplicate" not in site.hosts.attempt("ctl1", "logrotate", "--debug", "/etc/logrotate.conf").stderr
    assert site.pid("ctl1", "slurmctld") == pid


def test_lost_gpu_is_reported_and_adopted_only_when_asked(site):
    plug_gpus(site, 1)
    played = site.run()
    assert "gpu01 has shrunk: it has 1 gpu of 2" in played.text
    assert played.changed == 0
    # On a large cluster the restart comes late. Slurm 22.05 keeps the GPUs that the old slurmd registers meanwhile.
    slow = '#!/bin/sh\n[ "$1" != restart ] || sleep 6\nexec /usr/bin/systemctl "$@"\n'
    site.hosts.run("n1", "install", "/dev/stdin", "/usr/local/bin/systemctl", stdin=slow)
    site.run(slurm_allow=["shrink:gpu01"])
    assert gres(site) == "gpu01 gpu:a40:1"


@pytest.mark.ci_on_newest_only
def test_backup_takes_jobs_with_the_primary_stopped(site):
    running = site.submit(host="login")
    site.wait_for_job(running, "RUNNING")
    site.hosts.run("ctl1", "systemctl", "stop", "slurmctld")
    site.wait_for_job(running, "RUNNING", host="login")
    site.wait_for_job(site.submit(script="true", host="login"), "COMPLETED", host="login")
    assert "Action: start slurmctld" in site.run().text
    assert site.job_state(running) == "RUNNING"
