"""examples/gpu-site on one node of each rack: from bare hosts to a job, and then without each of its features."""

import shutil

import pytest
import yaml

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.running import setting
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.paths import ROOT
from tests.support.suites import IS_EXHAUSTIVE

NODES = ["gpu01", "gpu09"]
GROUPS = {
    **{group: ["head1"] for group in ("slurm_controller", "slurm_database")},
    **{group: ["login1"] for group in ("slurm_login", "slurm_rest")},
    "slurm_compute": NODES,
    "gpu_nodes": NODES,
    "rack1": NODES[:1],
    "rack2": NODES[1:],
    "slurm_retired": ["old01"],
}
FEATURES = (
    *("slurm_prolog", "slurm_epilog", "slurm_job_submit_lua", "slurm_private_tmp", "slurm_health_check"),
    *("slurm_restrict_ssh", "slurm_switch", "slurm_reservations", "slurm_rest", "slurm_files"),
)


def edit(site, change, pattern="*.yml"):
    for path in (site.hosts.base / "group_vars").glob(pattern):
        variables = yaml.safe_load(path.read_text())
        change(variables)
        path.write_text(yaml.safe_dump(variables))


def example_on(hosts):
    """Only what these hosts cannot do differs: cgroups, the hardware's size, and waiting minutes for a health check."""

    def fit(variables):
        variables["slurm_config"].update(hosts.variables["slurm_config"], SlurmdParameters="config_overrides")
        variables["slurm_health_check"]["interval"] = 5

    site = Site(hosts, dict(GROUPS))
    shutil.copytree(ROOT / "examples/gpu-site", hosts.base, dirs_exist_ok=True, copy_function=shutil.copyfile)
    edit(site, fit, "all.yml")
    for name in hosts.names:
        hosts.run(name, "sh", "-ec", 'for n in 1 2; do useradd -m -p "*" -u 200$n user$n; done; mkdir /projects')
        hosts.run(name, "mount", "-t", "tmpfs", "projects", "/projects")
    for name in NODES:
        hosts.set_gpus(name, 8)
    hosts.allow_job_namespaces()
    return site


def take_out(site, feature):
    site.groups.pop(feature, None)
    edit(site, lambda variables: variables.pop(feature, None))
    if feature == "slurm_files":
        edit(site, lambda variables: variables["slurm_config"].pop("Include"), "all.yml")


def shown_by_slurm(site):
    """Whether each feature is in force."""
    long_shell = site.hosts.attempt("login1", "srun", "--test-only", "--time=600", "true", user="user1").stderr
    probe = "ls -d /local/scratch/$SLURM_JOB_ID/cache; ls /tmp; echo $SLURM_JOB_ID"
    seen = site.hosts.attempt("login1", "srun", "-w", "gpu09", "--mem=1", "sh", "-c", probe, user="user1").stdout
    wait_until(lambda: not site.slurm("squeue", "-h", "-j", seen.split()[-1], "-t", "R,CG"), "the epilog")
    return {
        "slurm_prolog": "/cache" in seen,
        "slurm_epilog": "/etc/slurm/epilog.sh" in site.slurm("scontrol", "show", "config"),
        "slurm_job_submit_lua": "may last 8 hours" in long_shell,
        "slurm_private_tmp": "of-the-node" not in seen,
        "slurm_health_check": setting(site, "HealthCheckInterval") != "0",
        "slurm_restrict_ssh": not site.logs_in("user2", "gpu01"),
        "slurm_switch": "Switches=leaf[1-2]" in site.hosts.attempt("head1", "scontrol", "show", "topology").stdout,
        "slurm_reservations": "ReservationName=updates" in site.slurm("scontrol", "show", "reservations"),
        "slurm_rest": ":6820" in site.slurm("ss", "-ltn", host="login1"),
        "slurm_files": setting(site, "PriorityWeightAge") == "1000"
        and (site.hosts.root("gpu01") / "etc/enroot/.credentials").exists(),
    }


@pytest.mark.ci_on_newest_only
def test_example_goes_from_bare_hosts_to_a_job_and_each_feature_goes_again(release):
    with Hosts(release, ["head1", "login1", *NODES, "old01"]) as hosts:
        site = example_on(hosts)
        preview = site.run("--check", "--diff").output
        assert all(line in preview for line in ("+SwitchName=spine", "+account required pam_slurm_adopt.so"))
        assert not site.file("head1").parent.exists()
        site.run()
        assert site.run().changed == 0
        job = site.submit("-w", "gpu01", "--gres=gpu:2", "--mem=1", "--no-requeue", user="user1", host="login1")
        site.wait_for_job(job, "RUNNING")
        (hosts.root("gpu09") / "tmp/of-the-node").touch()
        assert shown_by_slurm(site) == dict.fromkeys(FEATURES, True)
        assert site.slurm("ls", "/local/scratch", host="gpu09") == ""
        assert site.slurm("sh", "-lc", "echo $CLUSTER_SWITCH", host="gpu09") == "leaf2"
        assert site.job_state(job) == "RUNNING", site.slurm("journalctl", "-u", "slurmd", host="gpu01")
        wait_until(lambda: site.logs_in("user1", "gpu01"), "the job's owner to log in")

        left = list(FEATURES)
        for feature in FEATURES:
            take_out(site, left.pop(0))
            if IS_EXHAUSTIVE or not left:
                site.run()
                assert shown_by_slurm(site) == {name: name in left for name in FEATURES}, feature
        assert site.job_state(job) == "RUNNING"
        assert site.slurm("sinfo", "-h", "-R") == ""
