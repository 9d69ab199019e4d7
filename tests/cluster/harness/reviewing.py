"""`python3 -m tests.cluster.harness.reviewing` inside a sandbox: the review of a change, without Ansible.

It reads the new files, accounts and QOS as JSON from its input, and prints the verdict as JSON.
"""

import json
import sys

from ansible_collections.hpcops.cluster.plugins.module_utils._accounting.steps import Configuration, check_accounts
from ansible_collections.hpcops.cluster.plugins.module_utils._errors import RefusedError
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.difference import read_change
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.plan import Plan
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.primary import this_primary
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.change.review import guard, report
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.managed_file import ManagedFile
from ansible_collections.hpcops.cluster.plugins.module_utils._slurm.host.options import HostOptions

OPTIONS = HostOptions("head", ["primary", "controller"], "/etc/slurm", None, 300, False, True, False, True)


def plan_of(files, *allow):
    return Plan([ManagedFile(name, text) for name, text in files.items()], allow=list(allow))


def change_of(primary, files, accounts=None, qos=None, allow=()):
    change = read_change(primary, plan_of(files, *allow), {})
    tasks = {"accounts": accounts, "qos": qos, "purge": bool(accounts), "early_accounts": [], "early_qos": []}
    tasks |= {"budget_tasks": [], "allow": [], "rates": None}
    conf = Configuration(files["slurm.conf"], str(primary.release), change.pending)
    return change._replace(accounts=check_accounts(None, primary.options, conf, tasks, None, False).changes)


def review(primary, change):
    warnings = []
    try:
        verdict = guard(primary, change, {}, previews_queue=True)
    except RefusedError as error:
        return {"refusal": str(error), "summary": "", "warnings": []}
    summary = "\n".join([report(change, verdict, warnings.append), *verdict.forecast.notes])
    return {"refusal": "", "summary": summary, "warnings": warnings}


if __name__ == "__main__":
    controller = this_primary(OPTIONS)
    print(json.dumps(review(controller, change_of(controller, **json.load(sys.stdin)))))
