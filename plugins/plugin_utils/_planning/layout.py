"""Renders the slurm role's templates. They only format values that are already validated."""

from functools import cache
from pathlib import Path

import jinja2

from ...module_utils._slurm.host.files import HEADER
from .values import pairs

_FOLDER = Path(__file__).parents[3] / "roles/slurm/templates"


def lay_out(template: str, **values: object) -> str:
    return _environment().get_template(template).render(header=HEADER, **values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["pairs"] = pairs
    return environment
