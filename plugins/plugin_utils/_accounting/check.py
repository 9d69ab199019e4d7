"""The control node's part of the check of accounts and budgets that precedes the first write of site.yml."""

import re
from collections.abc import Mapping

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._errors import InputError
from .._inventory import ROLES
from .spec import read_accounting
from .tasks import AccountingTasks, plan_tasks

_ARGUMENT_SPECS = ROLES / "accounting/meta/argument_specs.yml"
# The settings that budgets and reservations depend on, or that Slurm's commands need to reach the daemons.
_NEEDED = re.compile(
    r"(Include |(NodeName|NodeSet|PartitionName|Priority\w+|AccountingStorage\w+|ClusterName|SlurmctldHost|"
    r"SlurmctldAddr|SlurmctldPort|ControlMachine|ControlAddr|SlurmUser|AuthType|AuthInfo|PluginDir|HashPlugin|"
    r"Licenses|MaxNodeCount|OverTimeLimit|TLS\w+|Certgen\w+|CommunicationParameters|MessageTimeout|TCPTimeout)=)",
    re.IGNORECASE,
)


def checked_tasks(
    variables: Mapping[str, object], is_skipped: bool = False, previews_site: bool = False
) -> AccountingTasks:
    """Run every check of the accounting role that does not need Slurm, including its argument spec."""
    spec = read_accounting(variables, is_skipped)
    tasks = plan_tasks(spec, previews_site)
    options = yaml_load(_ARGUMENT_SPECS.read_text())["argument_specs"]["main"]["options"]
    given = {name: variables[name] for name in options if name in variables}
    for message in ArgumentSpecValidator(options).validate(given).error_messages:
        raise InputError(f"A variable of the role accounting is wrong: {message}")
    if spec.is_skipped:
        # This run skips the accounts, so the new slurm.conf must work with the database as it is now.
        return {**tasks, "accounts": None, "qos": None, "early_accounts": [], "early_qos": [], "budget_tasks": []}
    return tasks


def accounting_lines(slurm_conf: str) -> str:
    """Blank all unneeded lines, which may contain secrets. Blanking keeps the line numbers in errors correct."""
    return "\n".join(line if _NEEDED.match(line) else "" for line in slurm_conf.split("\n"))
