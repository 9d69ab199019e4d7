"""The extra survey of a retired host, and of the primary controller of a cluster with retired hosts."""

from typing import Sequence

from ..host.observed import Survey
from ..host.options import HostOptions
from .nodes import survey_nodes
from .remains import survey_remains


def survey_retirement(survey: Survey, host: HostOptions, nodes: Sequence[str]) -> Survey:
    if not survey.controller:
        return survey._replace(remains=survey_remains(host))
    found = {name: node._asdict() for name, node in survey_nodes(host, nodes).items()}
    return survey._replace(controller=survey.controller._replace(retired_nodes=found))
