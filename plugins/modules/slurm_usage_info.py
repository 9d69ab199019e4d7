#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
module: slurm_usage_info
short_description: Count and price the CPU and GPU time that Slurm jobs used in a period
version_added: 0.1.0
author: The hpcops.cluster maintainers
description:
  - Reads C(sacct), or a saved export of it, and returns jobs, hours and cost by account, department, user, partition,
    GPU type and day, with wasted GPU time and usage that has no price.
  - It also returns the cluster's utilization, the wait times of jobs, and how much of their requests jobs used.
  - Jobs are clipped to the period, so consecutive periods add up. Each run of a requeued job counts.
    Steps, suspended time and runaway jobs do not count. Shards and MPS count as their share of a GPU.
  - It writes only to O(store), and never reports a change.
  - On a cluster without slurmdbd the task succeeds with RV(available=false). Every other error fails the task.
extends_documentation_fragment:
  - hpcops.cluster.commands
attributes:
  check_mode:
    description: Gives the same figures, and adds nothing to O(store).
    support: full
options:
  since:
    description:
      - The start of the period, as a date (V(2025-03-01)), a time (V(2025-03-01T08:00), with or without an offset),
        a month (V(2025-03)), V(now-7days) or a keyword.
      - The keywords are V(today), V(yesterday), and V(this-) or V(last-) with V(week) (from Monday), V(month),
        V(quarter) or V(year). With no O(until), a keyword or a month means that entire span.
      - The default is V(this-month). With O(src) or O(job_ids) the default is no lower bound.
    type: str
  until:
    description:
      - The first moment that does not count, in the forms of O(since) or V(now).
        A date, a month or a keyword means its beginning.
      - On a live cluster the period ends now at the latest.
    type: str
  timezone:
    description:
      - The time zone, such as V(Europe/Berlin), of O(since), O(until), the days, and the times in a text export.
      - The default is the time zone of O(store), or else the host's time zone.
    type: str
  group_by:
    description: RV(groups) has a row for each combination of these fields. The default is V(account).
    type: list
    elements: str
    choices: [account, user, partition, qos, gpu_type, day]
  rates:
    description:
      - Hourly prices, in the format of C(slurm_rates), with the keys C(currency), C(cpu_hour), C(gpu_hour),
        C(gpu_types) (a price for each type), C(memory_gb_hour) (for each allocated GiB) and C(partitions) (the same
        keys for each partition that differs). C(billing_hour) prices Slurm's billing units instead.
      - C(qos) and C(accounts) map names to a C(factor), which multiplies the cost. An account's factor also applies
        to its sub-accounts. Jobs that ended in one of C(free_states), such as V(NODE_FAIL), cost nothing.
      - C(changes) is a list of mappings with C(from), a date in O(timezone), and any of those keys. Each change applies
        from that date and inherits the other prices. Each second of a job is charged at the price of its day.
      - Without this option, every cost is null. A closed month keeps the prices that it was closed with.
    type: dict
  accounts:
    description: Count only these accounts and their sub-accounts.
    type: list
    elements: str
  statements:
    description: Whether to return RV(statements). This also reads the usage of the month before the period.
    type: bool
    default: false
  statement_jobs:
    description: Whether to return RV(statements) with the jobs behind them. More than 500,000 jobs are refused.
    type: bool
    default: false
  adjustments:
    description:
      - Manual credits and charges, each with C(account), C(month), C(amount) and C(reason). A credit is negative.
      - An entry for a month that was closed without it is not billed, and is named in RV(notes).
    type: list
    elements: raw
  cost_centres:
    description: Maps accounts to cost centres. An account without one has that of the nearest account above it.
    type: dict
  accept_corrections:
    description:
      - The ids of jobs whose records were reduced on purpose. O(store) keeps the usage of any other job that shrinks,
        and names the job in RV(notes).
      - For a day that an earlier release stored, give the date.
    type: list
    elements: str
  store:
    description:
      - A folder on the host, which keeps each finished day's usage and the months that
        M(hpcops.cluster.slurm_bill) has closed. The folder is created with the mode 0700 if it is missing.
      - Each day is then queried from slurmdbd once, within C(MaxQueryTimeRange), and again only if slurmdbd's rollup
        for that day changes. A stored day is kept when slurmdbd purges its jobs.
    type: path
  reread:
    description:
      - Read the stored days of the period again, and the days of closed months that may need adjustments.
      - Use this after a correction that does not change slurmdbd's rollups, such as moving a job to another account.
    type: bool
    default: false
  job_ids:
    description:
      - Count only these jobs, and list them in RV(jobs). An array's or a heterogeneous job's id selects all parts.
      - Quote an array task's id, since YAML reads C(123_4) as the number 1234.
    type: list
    elements: str
  src:
    description:
      - A file on the host to read in place of the live cluster, of at most 16 GiB, in UTF-8.
      - It holds C(sacct --json) from Slurm 21.08 on, or C(sacct -P) or C(-p) with its header, in any column order.
        The columns needed are C(JobID), C(AllocTRES) and C(ElapsedRaw) (or C(Elapsed), or C(Start) and C(End)),
        and those that the period and O(group_by) use.
      - Export with C(sacct -a -D), or other users' jobs and the earlier runs of requeued jobs are missing.
    type: path
  low_gpu_utilization:
    description:
      - The percentage below which a job's GPUs count as idle.
      - V(0) turns off the idle GPU check, and changes the default of O(steps) to false.
    type: int
    default: 10
  steps:
    description:
      - Whether to read the jobs' steps, which makes C(sacct) several times slower.
      - Without steps, the CPU time and memory used and the idle GPUs are unknown.
      - The default is true unless O(low_gpu_utilization=0).
    type: bool
  previous:
    description: Whether to return RV(previous). Without O(store), this doubles the data that is read from slurmdbd.
    type: bool
    default: false
  max_rows:
    description:
      - The maximum number of rows in each of RV(users), RV(days), RV(groups) and RV(jobs). V(0) is no limit.
      - The lists of RV(efficiency) are limited to a fifth of this number.
    type: int
    default: 500
  timeout:
    description: Seconds after which a command that has not ended is stopped and the task fails.
    type: int
    default: 1800
"""

EXAMPLES = r"""
- name: Calculate last month's bill
  hpcops.cluster.slurm_usage_info:
    since: last-month
    timezone: Europe/Berlin
    rates:
      currency: EUR
      cpu_hour: 0.02
      gpu_hour: 1.50
      gpu_types:
        h100: 3.20
  register: usage

- name: Count GPU time by user and type in a saved export
  hpcops.cluster.slurm_usage_info:
    src: /srv/exports/2025-03.txt
    group_by: [user, gpu_type]
  register: usage

- name: Find the GPUs that two jobs and their steps held
  hpcops.cluster.slurm_usage_info:
    job_ids: ["4711", "4712_3"]
  register: usage
"""

RETURN = r"""
available:
  description: False if the cluster has no slurmdbd. The only other keys are then RV(period) and RV(notes).
  returned: success
  type: bool
notes:
  description: Limitations of these figures, with the setting that fixes each. Each note is also a warning.
  returned: success
  type: list
  elements: str
period:
  description: The period that was counted.
  returned: success
  type: dict
  contains:
    since: {description: "The start in ISO 8601, with the offset. Null for no bound.", type: str}
    until: {description: "The first moment after the period. Null for no bound.", type: str}
    timezone: {description: The zone's name., type: str}
gpus_tracked:
  description:
    - Whether C(AccountingStorageTRES) holds GPUs. If not, GPU time is missing from every figure.
    - Null for an export, or if the controller does not answer.
  returned: when available
  type: bool
currency:
  description: The currency of O(rates), or null without them.
  returned: when available
  type: str
totals:
  description: The totals of the period. The rows of the other tables have these keys too, except the last three.
  returned: when available
  type: dict
  contains:
    jobs: {description: "Jobs that ran. Each array task, and each run of a requeued job, is one.", type: int}
    cpu_hours: {description: Allocated CPUs times hours., type: float}
    gpu_hours: {description: Allocated GPUs times hours., type: float}
    node_hours: {description: "Nodes times hours. Each job counts all of a shared node.", type: float}
    memory_gb_hours: {description: Allocated GiB times hours. Present only if O(rates) prices memory., type: float}
    billing_hours: {description: Billing units times hours. Present only if O(rates) prices them., type: float}
    cost: {description: "The cost of priced usage, to 6 decimal places. Null without O(rates).", type: str}
    unpriced_cpu_hours: {description: The CPU-hours that have no price., type: float}
    unpriced_gpu_hours: {description: The GPU-hours that have no price., type: float}
    charge: {description: "The sum of the accounts' charges. Null without O(rates).", type: str}
    adjustment: {description: "The part of C(charge) that is RV(adjustments). Null without O(rates).", type: str}
    suspended_gpu_hours:
      description: GPU-hours that jobs held while suspended. They are not charged, but C(sreport) counts them.
      type: float
accounts:
  description: The bill. Every account, the largest first, with the keys of RV(totals). Never truncated.
  returned: when available
  type: list
  elements: dict
  contains:
    account: {description: "The account that the jobs ran under, or null if none is recorded.", type: str}
    charge:
      description: The cost, rounded half up to 2 decimal places, plus C(adjustment). Null without O(rates).
      type: str
    gpu_hours_by_type: {description: GPU-hours for each type., type: dict}
    department: {description: "The nearest department, which may be the account itself, or null.", type: str}
    departments: {description: "All departments that it belongs to, the highest first.", type: list, elements: str}
    cost_centre: {description: "The account's cost centre, or null.", type: str}
departments:
  description:
    - Each account other than root that has sub-accounts, in tree order. The figures sum the account and all its
      sub-accounts, with the keys of RV(totals) except C(suspended_gpu_hours). Empty for an export.
  returned: when available
  type: list
  elements: dict
  contains:
    account: {description: The account., type: str}
    parent: {description: "The parent account, or null if the parent is outside O(accounts).", type: str}
    level: {description: The depth among the departments. Only the rows of level 1 may be added up., type: int}
    own_charge: {description: The part of C(charge) that is in no department under this one., type: str}
branch:
  description: The accounts that O(accounts) selects, or null for all accounts.
  returned: when available
  type: list
  elements: str
current_branch:
  description: The part of RV(branch) that O(accounts) selects in today's tree. It differs for closed months.
  returned: when available
  type: list
  elements: str
closings:
  description: Each closed C(month) of the period, with C(by) and C(at). Those are null if an earlier release closed it.
  returned: when available
  type: list
  elements: dict
reconciliation:
  description:
    - The CPU-hours of the period's complete days, compared with C(sreport). The other figures add up to C(slurm_hours).
  returned: when available
  type: dict
  contains:
    known: {description: "False for O(src), O(job_ids) and O(accounts), or if sreport fails.", type: bool}
    reason: {description: "Why it is not known, or null.", type: str}
    billed_hours: {description: The CPU-hours of the jobs., type: float}
    slurm_hours: {description: Slurm's own sum., type: float}
    idle_reservation_hours: {description: Reserved time in which no job ran., type: float}
    explained_hours: {description: "The difference that has a known cause, such as runaway jobs.", type: float}
    unexplained_hours: {description: The remaining difference. It is negative if the jobs have more., type: float}
    unexplained_days: {description: The number of days with such a difference., type: int}
    days: {description: The same hours for each C(day)., type: list, elements: dict}
node_failures:
  description:
    - The usage of jobs that ended as C(NODE_FAIL) or C(BOOT_FAIL), with the keys of RV(totals).
  returned: when available
  type: dict
  contains:
    known: {description: False if the export or some stored days lack the jobs' states., type: bool}
    reason: {description: "Why it is not known, or null.", type: str}
    by_account: {description: The same for each C(account)., type: list, elements: dict}
closed_months:
  description: The months of the period that are closed, as V(2025-03).
  returned: when available
  type: list
  elements: str
adjustments:
  description: The manual adjustments of this period, and the corrections of closed months that are billed in it.
  returned: when available
  type: list
  elements: dict
  contains:
    month: {description: The closed month or the month of the manual adjustment., type: str}
    account: {description: The account., type: str}
    charge: {description: The additional charge. A refund is negative., type: str}
    cpu_hours: {description: The change in CPU-hours., type: float}
    gpu_hours: {description: The change in GPU-hours., type: float}
    reason: {description: Present only for a manual adjustment., type: str}
    currency: {description: Present only if it is not RV(currency). The charge is then in no total., type: str}
runaway_jobs:
  description: Jobs that have no end time in slurmdbd and that the controller does not know. No figure includes them.
  returned: when available
  type: dict
  contains:
    count: {description: The number of runaway jobs. Null for an export., type: int}
    ids: {description: The first 100 job ids., type: list, elements: str}
unmatched_prices:
  description: The names in O(rates) that match nothing. Each is also in RV(notes).
  returned: when available
  type: list
  elements: dict
  contains:
    kind: {description: "V(partition), V(gpu_type), V(qos) or V(account).", type: str}
    name: {description: The name in O(rates)., type: str}
    near: {description: Similar names that Slurm has., type: list, elements: str}
statements:
  description: The data for each account's statement. For a closed month, the data never changes.
  returned: when available, with O(statements) or O(statement_jobs)
  type: dict
  contains:
    cluster: {description: Slurm's name for the cluster., type: str}
    period: {description: As RV(period)., type: dict}
    closed: {description: Whether the period is one closed month., type: bool}
    closed_by: {description: Who closed the month. Present only for a closed month., type: str}
    closed_at: {description: When the month was closed. Present only for a closed month., type: str}
    jobs: {description: "With O(statement_jobs), a list of jobs for each account.", type: dict}
    days_without_jobs:
      description: With O(statement_jobs), the days that an earlier release stored without their jobs.
      type: list
      elements: str
    currency: {description: As RV(currency)., type: str}
    previous_month: {description: The month before the one in which the period begins., type: str}
    notes: {description: The entries of RV(notes) that name no account or job., type: list, elements: str}
    budgets:
      description:
        - Each budget's C(account), C(currency), C(amount), C(remaining) and C(problems) at closing. Null if open.
      type: list
      elements: dict
    accounts:
      description:
        - Each account in the order of the tree, with C(account), C(parent), and its own C(charge), C(previous_charge)
          (null if unknown), number of C(runaway_jobs), C(adjustments), C(cost_centre), C(node_failures), C(users)
          and C(items).
        - An item is a C(partition), C(resource) and C(gpu_type) at one C(price) and with the same C(factors), with
          C(since), C(hours) and C(charge).
          The charges of the users add up to the account's charge without adjustments. So do the charges of the items.
      type: list
      elements: dict
users:
  description: The largest users, each with C(user) and the keys of RV(totals).
  returned: when available
  type: list
  elements: dict
partitions:
  description: Every partition, the largest first, each with C(partition) and the keys of RV(totals).
  returned: when available
  type: list
  elements: dict
gpu_types:
  description:
    - Every GPU type, the largest first, each with C(gpu_type) and the keys of RV(totals). The cost excludes CPUs.
    - GPUs whose type Slurm does not record are V(untyped).
  returned: when available
  type: list
  elements: dict
days:
  description:
    - The days with usage, in order, each with C(day) (as V(2025-03-01)) and the keys of RV(totals).
    - A job counts in C(jobs) on each day that it ran. Without O(store), its suspended time is spread evenly over
      those days.
  returned: when available
  type: list
  elements: dict
groups:
  description:
    - A row for each combination of O(group_by), with those keys and the keys of RV(totals).
      The largest come first; if grouped by day, within each day.
    - If grouped by GPU type, CPU and node time is in rows whose C(gpu_type) is null.
  returned: when available
  type: list
  elements: dict
  sample:
    - {account: physics, jobs: 2, cpu_hours: 24.0, gpu_hours: 6.0, node_hours: 3.0, cost: "9.48",
       unpriced_cpu_hours: 0.0, unpriced_gpu_hours: 0.0}
omitted:
  description:
    - How many rows O(max_rows) left out of C(users), C(days), C(groups) and, with O(job_ids), C(jobs).
    - The smallest rows, the earliest days and the last jobs are dropped first.
  returned: when available
  type: dict
  sample: {users: 0, days: 0, groups: 0}
unpriced:
  description: Usage that O(rates) has no price for, and that no cost includes. Without rates, this is all usage.
  returned: when available
  type: list
  elements: dict
  contains:
    partition: {description: The partition., type: str}
    resource: {description: "V(cpu) or V(gpu); V(shard) or V(mps) if their share of a GPU is unknown.", type: str}
    gpu_type: {description: "The type, or null for CPUs.", type: str}
    hours: {description: Hours of that resource., type: float}
waste:
  description: Wasted GPU time. A figure that cannot be known is null, never 0.
  returned: when available
  type: dict
  contains:
    jobs: {description: "Jobs that failed, timed out or ran out of memory, with or without GPUs.", type: int}
    gpu_hours: {description: Their GPU-hours in the period., type: float}
    cost: {description: The cost of those GPU-hours., type: str}
    by_state:
      description: Those three keys for each of C(FAILED), C(TIMEOUT) and C(OUT_OF_MEMORY). Empty if unknown.
      type: dict
    low_utilization:
      description: Ended jobs of five minutes or more whose busiest step stayed below O(low_gpu_utilization).
      type: dict
      contains:
        known: {description: Whether Slurm recorded any GPU utilization., type: bool}
        reason: {description: "Why it is not known, or null.", type: str}
        threshold: {description: The percentage used., type: int}
        measured_jobs: {description: Jobs that could be judged., type: int}
        jobs: {description: The measured jobs below the threshold., type: int}
        gpu_hours: {description: Their GPU-hours in the period., type: float}
        worst:
          description:
            - The 20 idle jobs with the most GPU-hours, each with C(id), C(account), C(user), C(gpus), C(gpu_hours)
              and C(utilization).
          type: list
          elements: dict
utilization:
  description:
    - The entire cluster's utilization, from C(sreport cluster Utilization). O(accounts) does not limit it.
    - The period is rounded to the nearest hours, and ends with the last hour that slurmdbd has rolled up.
  returned: when available
  type: dict
  contains:
    known: {description: "False for O(src) and O(job_ids), or if sreport has nothing.", type: bool}
    reason: {description: "Why it is not known, or null.", type: str}
    cpu:
      description: The CPU-hours of the period, or null.
      type: dict
      contains:
        allocated_hours: {description: "Given to jobs, or to a reservation that is not for maintenance.", type: float}
        down_hours: {description: On nodes that were down or drained., type: float}
        planned_down_hours: {description: "In a maintenance reservation, or powered down.", type: float}
        reserved_hours: {description: "Free while eligible jobs waited. sreport calls it Planned.", type: float}
        idle_hours: {description: The remaining hours., type: float}
        total_hours: {description: "The sum of all states, which sreport calls Reported.", type: float}
        allocated_share: {description: "The share of the total that was allocated, from 0 to 1.", type: float}
    gpu: {description: "The same for GPUs. Null if C(AccountingStorageTRES) lacks them.", type: dict}
    days:
      description: The same keys for each C(day) and C(resource), which is V(cpu) or V(gpu).
      type: list
      elements: dict
waits:
  description: The time from Eligible to Start of the jobs that started in the period, counted for each run.
  returned: when available
  type: dict
  contains:
    known: {description: Whether the export or the store has the necessary data., type: bool}
    reason: {description: "Why it is not known, or null.", type: str}
    jobs: {description: The jobs counted., type: int}
    median_seconds: {description: "The middle wait, or the mean of the middle two. Null without jobs.", type: float}
    p95_seconds: {description: The shortest wait that 95% of the jobs did not exceed., type: int}
    max_seconds: {description: The longest wait., type: int}
    rounded: {description: "True above 20,000 jobs, where each wait is rounded to three digits.", type: bool}
    unknown_jobs: {description: Jobs left out because they have no valid Eligible time., type: int}
    histogram:
      description: Buckets with the number of C(jobs) and the upper bound C(under_seconds), which is null in the last.
      type: list
      elements: dict
    by_partition:
      description: Each C(partition), with C(jobs), C(median_seconds), C(p95_seconds) and C(max_seconds).
      type: list
      elements: dict
    by_qos: {description: The same for each C(qos)., type: list, elements: dict}
    groups: {description: The same for each C(partition) and C(qos)., type: list, elements: dict}
efficiency:
  description: How much of their requests jobs used. Unmeasured values are null, and are left out of the ratios.
  returned: when available
  type: dict
  contains:
    known: {description: False if the store lacks the data for days that cannot be read again., type: bool}
    notes: {description: "What is not measured, and why.", type: list, elements: str}
    total:
      description: The full run time of jobs that ended in the period. Idle GPUs and failed jobs are as in RV(waste).
      type: dict
      contains:
        jobs: {description: The jobs that ended., type: int}
        cpu_jobs: {description: The jobs whose CPU time was measured., type: int}
        cpu_hours_used: {description: Their TotalCPU., type: float}
        cpu_hours_allocated: {description: Their CPUs times hours., type: float}
        cpu_efficiency: {description: CPU-hours used divided by CPU-hours allocated., type: float}
        memory_jobs: {description: The jobs whose memory was measured., type: int}
        memory_efficiency:
          description: The peak of each job's largest step divided by the job's memory, weighted by size and time.
          type: float
        idle_gpu_jobs: {description: Jobs that stayed below O(low_gpu_utilization)., type: int}
        idle_gpu_hours: {description: Their GPU-hours in the period., type: float}
        time_limit_used: {description: The run time of completed jobs divided by their time limits., type: float}
        overlong_limit_jobs:
          description: Completed jobs that used under a quarter of their time limit, and left an hour or more unused.
          type: int
        failed_jobs: {description: "Jobs that failed, timed out or ran out of memory.", type: int}
        failed_cost: {description: The cost of their CPUs and GPUs in the period., type: str}
    by_account:
      description: The same for each C(account), with the most unused CPU time first.
      type: list
      elements: dict
    by_user: {description: The same for each C(account) and C(user)., type: list, elements: dict}
    omitted: {description: The rows that O(max_rows) left out of C(by_account) and C(by_user)., type: dict}
previous:
  description:
    - The preceding period, with the same number of months, days or seconds. If the requested period is still in
      progress, the preceding period is cut to the same elapsed time.
    - It has C(period), C(available) and C(notes), and if available C(currency), C(totals), C(utilization), C(waits)
      and C(efficiency).
  returned: when available, with O(previous)
  type: dict
jobs:
  description: An entry for each run of each job asked for.
  returned: when available, with O(job_ids)
  type: list
  elements: dict
  contains:
    id: {description: "The id, such as V(123), V(123_4) or V(123+1).", type: str}
    state: {description: Slurm's name for its state., type: str}
    gpus_requested: {description: "GPUs requested. Null if not recorded, or not in the export.", type: int}
    gpus_allocated: {description: GPUs allocated., type: int}
    gpus_by_type: {description: GPUs allocated of each type., type: dict}
    steps_omitted: {description: Steps beyond the first 100., type: int}
    steps:
      description: The batch step and the numbered steps.
      type: list
      elements: dict
      contains:
        id: {description: "V(batch), or the step's number.", type: str}
        gpus_allocated: {description: "The step's GPUs. The batch step has those of the first node.", type: int}
"""

import gc

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import failing_cleanly
from ..module_utils._slurm.usage.query import USAGE_SPEC, usage_result

ARGUMENT_SPEC = USAGE_SPEC


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    # Records and sums have no reference cycles, and garbage collection would take a fifth of the run time.
    gc.disable()
    with failing_cleanly(module):
        usage = usage_result(module.params, module.check_mode)
        for note in usage["notes"]:
            module.warn(note)
        module.exit_json(changed=False, **usage)


if __name__ == "__main__":
    main()
