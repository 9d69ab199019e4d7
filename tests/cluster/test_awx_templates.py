"""Each AWX template's playbook under ansible-runner, as AWX starts it, with its survey's defaults."""

import json

import ansible_runner
import pytest
import yaml

from tests.cluster.harness.hosts import Hosts
from tests.cluster.harness.roots import RELEASES, why_unavailable
from tests.cluster.harness.site import Site
from tests.support.needs import skip_unless_ci
from tests.support.paths import ROOT
from tests.support.run import ansible_env

TEMPLATES = {entry["name"]: entry for entry in yaml.safe_load((ROOT / "awx/objects.yml").read_text())["job_templates"]}
MAX_EVENT_BYTES = 700_000


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if reason := why_unavailable():
        skip_unless_ci(reason)
    with Hosts(max(RELEASES), ["ctl1", "n1"], preinstalled=True) as hosts:
        site = Site(
            hosts,
            {"slurm_controller": ["ctl1"], "slurm_database": ["ctl1"], "slurm_compute": ["n1"]},
            slurm_accounts=[{"name": "physics", "users": ["admin"]}],
            slurm_rates={"currency": "USD", "cpu_hour": 0.05},
            slurm_enforce_limits=True,
            slurm_config={"PriorityDecayHalfLife": 0, "PriorityUsageResetPeriod": "NONE"},
            verify_user="admin",
            report_dir=str(tmp_path_factory.mktemp("report")),
            report_publish_host="ctl1",
            backup_host="n1",
            slurm_usage_store="/var/tmp/usage",
        )
        hosts.set_gpus("n1", 2)
        hosts.run(
            "n1", "install", "/dev/stdin", "/usr/bin/nvidia-smi", stdin=(ROOT / "tests/mocks/nvidia-smi").read_text()
        )
        (hosts.root("n1") / "usr/bin/nvidia-smi.json").write_text(json.dumps([{"name": "NVIDIA A40"}] * 2))
        yield site


def launch(name, inventory, folder, answers=None, **inventory_variables):
    """`answers` are for the questions that a person must answer. Returns the job's artifacts and its output."""
    template, answers = TEMPLATES[name], answers or {}
    defaults = {question["variable"]: question["default"] for question in template["survey"] if "default" in question}
    assert set(answers) <= {question["variable"] for question in template["survey"]}
    assert all(
        question["variable"] in {**defaults, **answers} for question in template["survey"] if question.get("required")
    )
    private = folder / f"{name.replace(' ', '-')}-{len(list(folder.iterdir()))}"
    private.mkdir()
    flags = ["--check"] * (template.get("job_type") == "check") + ["--diff"] * template.get("diff_mode", False)
    job = ansible_runner.run(
        private_data_dir=str(private),
        project_dir=str(ROOT),
        playbook=template["playbook"],
        inventory=str(inventory),
        limit=template.get("limit"),
        cmdline=" ".join(flags),
        extravars={**inventory_variables, **template.get("extra_vars", {}), **defaults, **answers},
        envvars=ansible_env(),
        quiet=True,
    )
    events = list(job.events)
    output = "\n".join(event["stdout"] for event in events)
    assert job.status == "successful", output
    assert max(len(json.dumps(event["event_data"])) for event in events if "event_data" in event) < MAX_EVENT_BYTES
    return events[-1]["event_data"].get("artifact_data", {}), output


def test_every_template_on_a_cluster(site, tmp_path):
    launched = set()

    def run(name, **answers):
        launched.add(name)
        return launch(name, site.inventory(), tmp_path, answers)

    assert "+NodeName=n1" in run("Site check")[1]
    assert not site.file("ctl1").exists()
    run("Site")
    assert site.slurm("sinfo", "-h", "-o", "%N %T") == "n1 idle"
    run("Verify")
    assert "COMPLETED" in site.slurm("sacct", "--allusers", "-n", "-o", "State")

    run("Budget", budget_account="physics", budget_amount="5000")
    # 5000 x 0.9 at 0.05 an hour.
    assert "cpu=5400000" in site.slurm("sacctmgr", "-nP", "show", "assoc", "account=physics", "format=GrpTRESMins")

    assert run("Report")[0]["hpcops_report"]
    run("Chargeback")
    home = site.hosts.root("ctl1") / "home/admin"
    assert (home / "hpcops-report/report.html").exists()
    assert len(list(home.glob("hpcops-chargeback/20??-??-??/report.json"))) == 1

    run("Close a month")
    assert len(list((site.hosts.root("ctl1") / "var/tmp/usage").glob("closed-20??-??.jsonl"))) == 1

    boot = site.hosts.boot_id("n1")
    assert run("Maintain", maintenance_name="kernel")[0]["maintenance_summary"]["done"] == "n1"
    assert site.hosts.boot_id("n1") not in ("", boot)
    run("Drain or resume", drain_nodes="n1", drain_reason="new fans")
    assert site.slurm("sinfo", "-h", "-o", "%E") == "new fans [slurm_node]"

    run("Backup")
    site.slurm("scontrol", "update", "NodeName=n1", "State=RESUME")
    run("Restore", restore_confirm="lab")
    assert site.slurm("sinfo", "-h", "-o", "%E") == "new fans [slurm_node]"
    # The cluster has this release, so there is nothing to do.
    controller = site.pid("ctl1", "slurmctld")
    run("Upgrade", upgrade_version=site.hosts.release)
    assert site.pid("ctl1", "slurmctld") == controller
    assert launched == set(TEMPLATES) - {"Moab idle nodes"}


def test_moab_template_on_saved_replies(tmp_path):
    launch("Moab idle nodes", ROOT / "examples/moab/inventory.yml", tmp_path, report_dir=str(tmp_path / "out"))
    assert "moab" in json.loads((tmp_path / "out/report.json").read_text())
