"""Gets a Cray's inventory from its commands or from their saved output."""

import re
from typing import Callable, Dict, NamedTuple, Optional, Sequence, Tuple

from .. import _xml
from .._errors import CommandMissingError, InputError
from .._files import read_bytes
from .._inventory import Inventory
from .._runner import Runner
from . import hsm, xc
from .ex import ex_inventory

USUAL_DIRS = ("/opt/cray/hss/default/bin",)

_XC_OPTIONS = ("partition", "xthwinv_src", "xtcli_src")
_EX_OPTIONS = ("hsm_hardware_src", "hsm_components_src")


class CrayOptions(NamedTuple):
    partition: Optional[str]
    xthwinv_src: Optional[str]
    xtcli_src: Optional[str]
    hsm_hardware_src: Optional[str]
    hsm_components_src: Optional[str]
    fold: bool


def query_inventory(runner: Runner, options: CrayOptions, warn: Callable[[str], None]) -> Dict[str, object]:
    """Return the result of cray_inventory. An empty option counts as not given."""
    for_xc, for_ex = ([name for name in names if getattr(options, name)] for names in (_XC_OPTIONS, _EX_OPTIONS))
    if for_xc and for_ex:
        raise InputError(f"{for_xc[0]} is for an XC and {for_ex[0]} for an EX. Give the options of one of them.")
    inventory = _query_xc(runner, options) if for_xc else _query_ex(runner, options)
    for warning in inventory.warnings():
        warn(warning)
    if not inventory.nodes:
        warn("The Cray has no usable compute node. See left_out for the reasons.")
    return {
        "system": "xc" if for_xc else "ex",
        "nodes": inventory.node_dicts(options.fold),
        "left_out": inventory.skipped_dicts(),
    }


def _query_xc(runner: Runner, options: CrayOptions) -> Inventory:
    partition = (options.partition or "").strip()
    if not partition and not (options.xthwinv_src and options.xtcli_src):
        raise InputError(
            "Give both xthwinv_src and xtcli_src, or partition to run the commands: "
            "xthwinv has the hardware, and only xtcli tells which nodes are service nodes."
        )
    if partition and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.,-]*", partition):
        raise InputError(f"partition is {partition!r}. Give the name of a system partition, such as p0.")
    status, status_source = _read_source(runner, options.xtcli_src, ["xtcli", "status", partition], _xml.LIMIT_MIB)
    slots = xc.parse_status(status, status_source)
    boards = xc.parse_hardware(*_read_source(runner, options.xthwinv_src, ["xthwinv", "-X", partition], _xml.LIMIT_MIB))
    return xc.xc_inventory(boards, slots, status_source)


def _query_ex(runner: Runner, options: CrayOptions) -> Inventory:
    def get(saved: Optional[str], *subject: str) -> Tuple[bytes, str]:
        try:
            return _read_source(runner, saved, ["cray", "hsm", *subject, "list", "--format", "json"], hsm.LIMIT_MIB)
        except CommandMissingError as error:
            raise CommandMissingError(f"{error} On an XC, set partition instead.") from error

    components = None
    if options.hsm_components_src or not options.hsm_hardware_src:
        components = hsm.parse_components(*get(options.hsm_components_src, "state", "components"))
    return ex_inventory(hsm.parse_hardware(*get(options.hsm_hardware_src, "inventory", "hardware")), components)


def _read_source(runner: Runner, saved: Optional[str], argv: Sequence[str], limit_mib: int) -> Tuple[bytes, str]:
    """Read the saved file or run the command. Return the data, and a name for its source to use in messages."""
    if saved:
        return read_bytes(saved, limit_mib), saved
    return runner.run(argv).encode(), f"The output of `{' '.join(argv)}`"
