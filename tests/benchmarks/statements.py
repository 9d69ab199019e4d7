"""Writing and publishing the statements of 2,000 accounts, beside those of 200.

Each account has five users and 50 jobs in one month, as rows in MariaDB under Slurm 24.11. One account in twenty is a
department. The time is the whole of report.yml over a local connection, from a filled store, into empty folders.
"""

import contextlib
import shutil
import subprocess
import sys

from tests.benchmarks.timing import Row, medians
from tests.benchmarks.usage import RATES, add_jobs
from tests.cluster.harness.daemons import SlurmCluster
from tests.cluster.harness.history import History
from tests.support.paths import ROOT
from tests.support.run import ansible_env, playbook_argv, write_inventory

_FIRST_ASSOCIATION = 100_000
_LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}


def prepared(cluster, accounts):
    """Return a function that runs the report."""
    cluster.configure()
    cluster.start(nodes=[])
    for first in range(0, accounts, 20):
        members = ",".join(f"account{number}" for number in range(first + 1, first + 20))
        cluster.run("sacctmgr", "-i", "add", "account", f"account{first}")
        cluster.run("sacctmgr", "-i", "add", "account", members, f"parent=account{first}")
    cluster.sql(
        "INSERT INTO lab_assoc_table (creation_time, id_parent, id_assoc, acct, user) SELECT 1, 1, "
        f"{_FIRST_ASSOCIATION} + seq, CONCAT('account', seq % {accounts}), CONCAT('user', seq) "
        f"FROM seq_0_to_{5 * accounts - 1}"
    )
    add_jobs(History(cluster), _FIRST_ASSOCIATION, range(1, 50 * accounts + 1), with_steps=False, users=5 * accounts)
    written, published = cluster.base / "written", cluster.base / "published"
    groups = {"slurm_controller": {"head": cluster.host_vars()}, "web": {"web": _LOCAL}}
    variables = {"slurm_rates": RATES, "slurm_usage_store": f"{cluster.work}/store", "report_timezone": "UTC"}
    variables |= {"report_dir": str(written), "report_publish_host": "web", "report_publish_dir": str(published)}
    inventory = write_inventory(cluster.base, groups, report_since="2025-03", report_statements=True, **variables)

    def run():
        for folder in (written, published):
            shutil.rmtree(folder, ignore_errors=True)
        argv = playbook_argv("report.yml", inventory)
        done = subprocess.run(argv, cwd=ROOT, env=ansible_env(), input="", capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout[-2000:]
        assert len(list(published.glob("statements/account*.html"))) == accounts

    run()
    return run


def measure():
    with contextlib.ExitStack() as stack:
        runs = [prepared(stack.enter_context(SlurmCluster("24.11")), accounts) for accounts in (2000, 200)]
        large, small = medians(*runs)
    yield Row("writing and publishing the statements of 2,000 accounts", large, "those of 200", small, 3)
