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
    "running_jobs",
    "private_data",
    "departments",
    "chargeback",
    "adjustments",
    "budgets",
    "backup",
    "usage",
    "unpriced",
    "waste",
    "job_paths",
)
SECTIONS: list[Section] = [import_module(f".sections.{name}", __package__).SECTION for name in _NAMES]

# The keys of tables and charts, a row of the page each. One that is not here gets a row after these.
PAGE_ROWS = (
    ("map",),
    ("gpus", "pending"),
    ("usage_charts",),
    ("departments",),
    ("accounts",),
    ("adjustments",),
    ("budgets",),
    ("gpu_time", "waste"),
    ("unpriced", "idle_gpus"),
    ("problems",),
    ("health_check",),
    ("long",),
    ("partitions",),
    ("users", "spenders"),
    ("running",),
)
