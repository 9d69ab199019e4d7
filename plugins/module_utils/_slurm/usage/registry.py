"""The collectors, in the order of their keys in the result and of their columns in the sacct command.

The imports are the list, because Ansible sends a target only the files that are imported by name.
"""
# ruff: noqa: F401, I001

from .collector import Collector

from .collectors.bill import Bill
from .collectors.days import Days
from .collectors.groups import Groups
from .collectors.unpriced import Unpriced
from .collectors.failed_jobs import FailedJobs
from .collectors.node_failures import NodeFailures
from .collectors.idle_gpus import IdleGpus
from .collectors.waits import Waits
from .collectors.job_use import JobUse
from .collectors.efficiency import Efficiency
from .collectors.job_list import JobList

COLLECTORS = [value for value in list(globals().values()) if isinstance(value, type) and Collector in value.__mro__[1:]]
