"""The report's sections, and where the page puts what they give."""

from importlib import import_module

from .section import Section

# Files in sections/, in the order of the text, the metrics, and the findings of one severity.
_NAMES = (
    "reachability",
    "nodes",
    "cpus_and_gpus",
    "problem_nodes",
    "health_check",
    "releases",
    "partitions",
    "queue",
    "pending_jobs",
    "running_jobs",
    "reservations",
    "licenses",
    "private_data",
    "comparison",
    "utilization",
    "waits",
    "departments",
    "chargeback",
    "adjustments",
    "budgets",
    "backup",
    "usage",
    "unpriced",
    "waste",
    "efficiency",
    "fair_share",
    "job_paths",
)
SECTIONS: list[Section] = [import_module(f".sections.{name}", __package__).SECTION for name in _NAMES]

# The keys of tables and charts, a row of the page each. One that is not here gets a row after these.
PAGE_ROWS = (
    ("map",),
    ("utilization",),
    ("wait_chart", "comparison"),
    ("gpus", "pending"),
    ("never_starting",),
    ("pending_jobs",),
    ("long",),
    ("running",),
    ("suspended",),
    ("other_jobs",),
    ("problems",),
    ("health_check",),
    ("partitions",),
    ("reservations",),
    ("users", "fair_share"),
    ("waits",),
    ("usage_charts",),
    ("departments",),
    ("accounts",),
    ("adjustments",),
    ("budgets",),
    ("spenders",),
    ("efficiency_by_account",),
    ("efficiency_by_user",),
    ("gpu_time", "waste"),
    ("unpriced", "idle_gpus"),
    ("licenses", "backup"),
)
