"""The report's sections, and the layout of their panels on the page."""

from importlib import import_module

from .section import Section

# The files in sections/. This order applies to the text, the metrics, and findings of equal severity.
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
    "node_failures",
    "reconciliation",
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

# Each entry is a row of the page, with the keys of its panels. A panel that is not listed gets a row at the end.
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
    ("node_failures",),
    ("reconciliation",),
    ("budgets",),
    ("spenders",),
    ("efficiency_by_account",),
    ("efficiency_by_user",),
    ("gpu_time", "waste"),
    ("unpriced", "idle_gpus"),
    ("licenses", "backup"),
)
