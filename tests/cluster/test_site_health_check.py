"""site.yml installs the health check on configless nodes, and slurmd runs it."""

import json

import pytest

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.running import setting
from tests.cluster.harness.sandbox import wait_until
from tests.cluster.harness.site import Site
from tests.support.run import play


def reasons(site):
    lines = site.slurm("sinfo", "-h", "-N", "-t", "drain", "-o", "%N %E").splitlines()
    return dict(line.split(" ", 1) for line in lines)


def wait_for(site, **expected):
    wait_until(lambda: reasons(site) == expected, lambda: f"{expected}, not {reasons(site)}", 60)


def reported(site, folder):
    play("report.yml", site.inventory(report_dir=str(folder), report_usage=False))
    return json.loads((folder / "report.json").read_text())["clusters"][0]


@pytest.mark.ci_on_newest_only
def test_health_check_comes_works_and_goes(release, tmp_path):
    with Hosts(release, ["ctl1", "n1", "n2"], preinstalled=True) as hosts:
        site = Site(
            hosts,
            {"slurm_controller": ["ctl1"], "slurm_compute": ["n1", "n2"], "storage": ["n2"]},
            slurm_configless=True,
            slurm_config={"SlurmdParameters": "config_overrides"},
            slurm_hardware={"sockets": 1, "cores_per_socket": 2, "threads_per_core": 1, "memory_mb": 2000},
        )
        check = {"interval": 3, "commands": ["test ! -e /run/ill"], "groups": {"storage": {"mounts": ["/mnt"]}}}
        site.run(slurm_health_check=check)
        assert setting(site, "HealthCheckNodeState") in ("ANY,CYCLE", "CYCLE,ANY")
        assert not site.file("n2").exists()
        wait_for(site, n2="/mnt is not mounted [health check]")
        assert site.run(slurm_health_check=check).changed == 0
        job = site.submit("--nodelist=n1")
        site.wait_for_job(job, "RUNNING")

        hosts.run("n2", "mount", "-t", "tmpfs", "data", "/mnt")
        hosts.run("n1", "touch", "/run/ill")
        wait_for(site, n1="`test ! -e /run/ill` failed: status 1 [health check]")
        health = reported(site, tmp_path)["slurm"]["health_check"]
        assert (health["enabled"], [node["name"] for node in health["nodes"]]) == (True, ["n1"])

        assert "nothing resumes the nodes that it has drained" in site.run().text
        assert [path for host in hosts.names for path in site.file(host).parent.glob("hpcops-health*")] == []
        titles = [finding["title"] for finding in reported(site, tmp_path)["attention"]]
        assert "1 node drained by a health check that no longer runs" in titles
        assert site.job_state(job) == "RUNNING"
