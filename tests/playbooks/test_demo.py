"""`make demo`, once its virtualenv is there."""

import csv
import subprocess

from tests.support.collection import copy_checkout
from tests.support.run import ansible_env


def test_the_demo_runs_in_a_folder_with_a_space(tmp_path):
    clone = copy_checkout(tmp_path / "my clone")
    environment = ansible_env(ANSIBLE_CONFIG=str(clone / "ansible.cfg"))
    done = subprocess.run(
        ["sh", clone / "examples/demo/run.sh"], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "This cluster is recorded" in done.stdout
    assert "slurmctld is not in slurm_bin_dir" in " ".join(done.stdout.split())
    written = {path.name for path in (clone / "out").iterdir()}
    assert written >= {
        "slurm.conf",
        "gres.conf",
        "chargeback.csv",
        *(f"report.{kind}" for kind in ("html", "txt", "json", "prom")),
    }
    with open(clone / "out/usage_by_day.csv", newline="") as file:
        assert sum(float(day["gpu_hours"]) > 0 for day in csv.DictReader(file)) >= 14
    with open(clone / "out/utilization.csv", newline="") as file:
        assert {day["period"] for day in csv.DictReader(file) if float(day["allocated_hours"])} == {
            "current",
            "previous",
        }
    with open(clone / "out/statements/ai.csv", newline="") as file:
        assert [row["price"] for row in csv.DictReader(file) if row["resource"] == "gpu:h100"] == ["2.2", "2.6"]
