"""site.yml with a Slurm under a prefix, which has no units and is on nobody's PATH."""

import contextlib

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.marks import on_one_release
from tests.cluster.harness.site import Site

# Where no prefix is named, the packages' programs are moved to one. The folders are as SchedMD's packages leave them.
UNPACKAGE = r"""
mkdir -p "$1/bin" "$1/sbin"
for name in sacct sacctmgr sbatch scontrol sinfo squeue srun; do cp -L /usr/bin/$name "$1/bin"; rm /usr/bin/$name; done
for name in slurmctld slurmd slurmdbd; do
    cp -L /usr/sbin/$name "$1/sbin"
    rm -f /usr/sbin/$name /lib/systemd/system/$name.service /etc/init.d/$name
done
systemctl daemon-reload
chown -R root:root /var/lib/slurm /var/log/slurm
if id slurm; then userdel slurm; fi
"""


@contextlib.contextmanager
def new_site(release):
    with Hosts(release, ["ctl1", "n1"], preinstalled=True) as hosts:
        prefix = hosts.prefix or "/opt/our 100% slurm"
        if not hosts.prefix:
            for name in hosts.names:
                hosts.run(name, "sh", "-ec", UNPACKAGE, "sh", prefix)
        groups = {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1"]}
        yield Site(hosts, groups, slurm_bin_dir=f"{prefix}/bin", slurm_partitions=[{"name": "main", "Nodes": "ALL"}])


@pytest.fixture
def bare(release):
    with new_site(release) as site:
        yield site


@contextlib.contextmanager
def installed_site(release):
    with new_site(release) as site:
        site.run()
        site.first_job = logged_in(site, "srun --partition=main hostname")
        yield site


def logged_in(site, command, host="ctl1"):
    return site.hosts.run(host, "runuser", "--login", "admin", "--command", f"cd /tmp; {command}").strip()


@on_one_release
def test_check_mode_passes_before_the_user_slurm_exists(bare):
    assert "until the user slurm exists" in bare.run("--check").text


@pytest.mark.ci_on_newest_only
def test_folder_that_slurm_would_not_read_is_refused(bare):
    played = bare.run(succeeds=False, slurm_config_dir="/etc/other")
    assert "not /etc/other. Set slurm_config_dir to that" in played.text
    assert not (bare.hosts.root("n1") / "etc/systemd/system/slurmd.service").exists()
    assert not (bare.hosts.root("n1") / "etc/other").exists()


@pytest.mark.keeps_state
@pytest.mark.ci_on_newest_only
def test_daemons_get_units_and_users_the_commands(site):
    assert site.first_job == "n1"
    assert logged_in(site, "sinfo -h -o %N", host="n1") == "n1"
    for host, daemon, user in (("ctl1", "slurmctld", "slurm"), ("ctl1", "slurmdbd", "slurm"), ("n1", "slurmd", "root")):
        assert site.slurm("systemctl", "is-enabled", daemon, host=host) == "enabled"
        assert site.slurm("ps", "-o", "user=", "-p", site.pid(host, daemon), host=host) == user
    assert site.run().changed == 0


@pytest.mark.ci_on_newest_only
def test_job_outlives_a_reconfigure_and_a_restart_under_those_units(site):
    job = logged_in(site, "sbatch --parsable --partition=main --no-requeue --wrap='sleep 7200'")
    logged_in(site, f"until squeue -h -j {job} -o %T | grep -q RUNNING; do sleep 0.2; done")
    assert "Action: reconfigure" in site.run(slurm_config={"KillWait": 40}).text
    restarted = site.run(slurm_config={"KillWait": 40, "CommunicationParameters": "block_null_hash"})
    assert "Action: restart all daemons. Why: CommunicationParameters changes" in restarted.text
    assert logged_in(site, f"squeue -h -j {job} -o %T") == "RUNNING"
    assert site.hosts.run("n1", "pgrep", "-c", "-u", "admin", "-f", "^sleep 7200") == "1\n"
