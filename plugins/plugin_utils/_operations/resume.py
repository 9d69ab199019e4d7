"""hpcops.cluster.drain with drain_state=resumed. The table of operations has other rules for it than for a drain."""

from .drain import perform as perform
