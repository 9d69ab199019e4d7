"""Builds the result of slurm_facts from its options."""

import json
import os
from typing import Any, Dict, Mapping

from ..._errors import InputError
from ..._files import write_atomically
from ..._module import command_options, runner_from
from ..client import SlurmClient
from .reading import read_cluster
from .size import cap, pack, shrink
from .summary import summarise

_SUBSETS = ["nodes", "partitions", "jobs", "reservations", "licenses", "fair_share"]
FACTS_SPEC = {
    "gather_subset": {"type": "list", "elements": "str", "choices": _SUBSETS, "default": _SUBSETS[:3]},
    "long_running_days": {"type": "float", "default": 3},
    "max_jobs": {"type": "int", "default": 200},
    "max_kb": {"type": "int"},
    "dest": {"type": "path"},
    "packed": {"type": "bool", "default": False},
    **command_options(timeout=30),
}


def facts_result(options: Mapping[str, Any], check_mode: bool) -> Dict[str, Any]:
    for name in ("long_running_days", "max_jobs", "max_kb"):
        if not 0 <= (options[name] or 0) < float("inf"):
            raise InputError(f"{name} is {options[name]}. Give a number, zero or more.")
    if options["dest"] and not os.path.isdir(os.path.dirname(os.path.abspath(options["dest"]))):
        raise InputError(f"The folder of dest, {options['dest']}, does not exist. Create it first.")
    state = read_cluster(SlurmClient(runner_from(options)), options["gather_subset"])
    needs_all = options["dest"] or options["packed"]
    facts = summarise(state, options["long_running_days"], None if needs_all else options["max_jobs"])
    complete_json = ""
    if needs_all:
        # dest and packed get every entry, so the lists are capped only afterwards.
        complete_json = json.dumps(facts)
        cap(facts, options["max_jobs"])
    if options["max_kb"] is not None:
        shrink(facts, options["max_kb"] * 1000)
    if options["dest"] and not check_mode:
        # Only the owner may read the file, because PrivateData may hide these jobs from other users.
        write_atomically(options["dest"], complete_json, 0o600)
    packed = {"packed": pack(complete_json)} if options["packed"] else {}
    return {"ansible_facts": {"slurm": facts}, **packed}
