#!/usr/bin/python
# GNU General Public License v3.0 or later (GPL-3.0-or-later; see LICENSE)

DOCUMENTATION = r"""
module: slurm_reservation
short_description: Create, change or delete a Slurm reservation
version_added: 0.2.0
author: The hpcops.cluster maintainers
description:
  - Makes one reservation match the options, verifies it in Slurm, and lists the running jobs that overlap it.
  - The options describe the complete reservation, so omitting an option removes that setting.
  - A reservation that the collection did not create is not changed. A file in O(config_dir) records the collection's
    reservations, so run the module on the primary controller, as root.
extends_documentation_fragment:
  - hpcops.cluster.commands
options:
  name:
    description: The reservation's name, of letters, digits and C(_.:@+-).
    type: str
    required: true
  state:
    description: Whether the reservation should exist. Slurm cannot delete it while a running or pending job uses it.
    type: str
    choices: [present, absent]
    default: present
  nodes:
    description:
      - A hostlist such as V(gpu[01-04]), or a list of names and hostlists.
      - V(ALL) is every node, or every node of O(partition), including nodes that are added later.
    type: raw
  node_count:
    description: Instead of O(nodes), the number of nodes that Slurm picks from O(partition) or the default partition.
    type: int
  partition:
    description: The partition. Without O(nodes) and O(node_count), all of its nodes are reserved.
    type: str
  licenses:
    description: Such as V(matlab:2,ansys:1), or a list or mapping. Without nodes, the flag V(ANY_NODES) is added.
    type: raw
    aliases: [licences]
  start:
    description:
      - Such as V(2031-03-01T08:00), V(2031-03-01T08:00+01:00), V(now), V(now+2hours), V(tomorrow 08:00) or V(22:00).
      - A relative time is evaluated once, and keeps that value for as long as the reservation lasts.
    type: raw
  end:
    description: The end, in the format of O(start). Give this or O(duration). A past window gives only a warning.
    type: raw
  duration:
    description: A quoted time in Slurm's form such as V(02:00:00), or V(90 minutes), V(2 days) or V(UNLIMITED), a year.
    type: raw
  timezone:
    description: The zone of a O(start) or O(end) without an offset, such as V(Europe/Berlin). By default the host's.
    type: str
  users:
    description: The allowed users, or the denied users with a minus before each. Slurm needs users, groups or accounts.
    type: raw
  groups:
    description: The allowed Unix groups, instead of O(users).
    type: raw
  accounts:
    description: The allowed accounts, or the denied accounts with a minus before each name.
    type: raw
  flags:
    description:
      - A list of V(MAINT), V(IGNORE_JOBS), V(OVERLAP), V(FLEX), V(MAGNETIC), V(STATIC_ALLOC), V(ANY_NODES), V(REPLACE),
        V(REPLACE_DOWN), V(NO_HOLD_JOBS_AFTER_END), V(PURGE_COMP), V(USER_DELETE), and one of V(HOURLY), V(DAILY),
        V(WEEKDAY), V(WEEKEND) and V(WEEKLY).
      - Without V(IGNORE_JOBS), the task fails and names the jobs if any would still run on the nodes at the start.
    type: raw
  force:
    description: Also change or delete a reservation of this name that somebody else created.
    type: bool
    default: false
  config_dir:
    description: Slurm's configuration directory, where C(.hpcops-reservations.json) is kept.
    type: path
    default: /etc/slurm
attributes:
  check_mode:
    description: Can run in check mode, and names the overlapping jobs there too.
    support: full
  diff_mode:
    description: Shows the reservation before and after.
    support: full
"""

EXAMPLES = r"""
- name: Book a maintenance window
  hpcops.cluster.slurm_reservation:
    name: cooling
    nodes: ALL
    start: "2031-03-01T08:00"
    duration: "10:00:00"
    users: root
    flags: [MAINT, IGNORE_JOBS]
  register: window

- name: List the users to notify
  ansible.builtin.debug:
    msg: "{{ window.overlapping_jobs | map(attribute='user') | unique }}"

- name: End the maintenance window early
  hpcops.cluster.slurm_reservation:
    name: cooling
    state: absent
"""

RETURN = r"""
reservation:
  description: The reservation as it now is, or would be. Null if it is absent or over.
  returned: success
  type: dict
  contains:
    name: {description: Its name., type: str}
    start: {description: The start of its current or next window in ISO 8601., type: str}
    end: {description: The end of that window., type: str}
    nodes: {description: A hostlist. In check mode it is V(ALL) or empty if Slurm has yet to pick nodes., type: str}
overlapping_jobs:
  description: The running and suspended jobs that may still use the reserved nodes at the start, the last to end first.
  returned: success, and when these jobs make the task fail
  type: list
  elements: dict
  contains:
    id: {description: The job's id., type: str}
    user: {description: Its user., type: str}
    nodes: {description: A hostlist of its nodes., type: str}
    end: {description: When its time limit expires in ISO 8601; null if it has no limit., type: str}
"""

from typing import Dict, List, Optional, Sequence

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import command_options, failing_cleanly, runner_for
from ..module_utils._slurm.client import SlurmClient
from ..module_utils._slurm.reservations.checks import OverlapError
from ..module_utils._slurm.reservations.cluster import QueuedJob
from ..module_utils._slurm.reservations.converge import converge
from ..module_utils._slurm.reservations.request import KEYS, parse_requests
from ..module_utils._slurm.reservations.times import iso

ARGUMENT_SPEC = {
    "name": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "nodes": {"type": "raw"},
    "node_count": {"type": "int"},
    "partition": {"type": "str"},
    "licenses": {"type": "raw", "aliases": ["licences"]},
    "start": {"type": "raw"},
    "end": {"type": "raw"},
    "duration": {"type": "raw"},
    "timezone": {"type": "str"},
    "users": {"type": "raw"},
    "groups": {"type": "raw"},
    "accounts": {"type": "raw"},
    "flags": {"type": "raw"},
    "force": {"type": "bool", "default": False},
    "config_dir": {"type": "path", "default": "/etc/slurm"},
    **command_options(),
}


def described(jobs: Sequence[QueuedJob]) -> List[Dict[str, Optional[str]]]:
    return [
        {"id": job.id, "user": job.user, "nodes": job.nodes, "end": iso(job.end) if job.end else None} for job in jobs
    ]


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    with failing_cleanly(module):
        slurm, requests = SlurmClient(runner_for(module)), parse_requests([{key: module.params[key] for key in KEYS}])
        try:
            plan, existing = converge(slurm, requests, module.params["config_dir"], False, module.check_mode)
        except OverlapError as error:
            module.fail_json(msg=str(error), overlapping_jobs=described(error.jobs))
        for warning in plan.warnings:
            module.warn(warning)
        name, reservation = requests[0].booking.name, None
        if name in plan.bookings:
            booking = plan.bookings[name]
            nodes = booking.nodes if module.check_mode and plan.changes else existing[name].held
            reservation = {"name": name, "start": iso(booking.start), "end": iso(booking.end), "nodes": nodes}
        module.exit_json(
            changed=bool(plan.changes),
            reservation=reservation,
            overlapping_jobs=described(plan.overlaps.get(name, [])),
            diff=plan.diffs(),
        )


if __name__ == "__main__":
    main()
