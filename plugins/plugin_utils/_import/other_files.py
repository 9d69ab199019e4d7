"""The variables, and the copies beside them, for all that is not slurm.conf, gres.conf or cgroup.conf."""

import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.conf.topology import FILE_NAME as TOPOLOGY
from ...module_utils._slurm.host.site_files import LITTER, SECRET, UNFIT
from ...module_utils._slurm.trial.submit_filter import FILE_NAME as SUBMIT_FILTER
from ...module_utils._slurm.trial.submit_filter import has_submit_filter
from .._planning.scripts import read_script
from .by_host import template_of
from .choosing import Choice, Entry, LeftOut
from .site import NoSources, Site
from .text import as_file, with_numbers
from .topology import Topology, as_variables, stays_a_file
from .writing import hidden_by_folder

VARIABLES_FILE = "group_vars/all/slurm_files.yml"
# Ansible reads every other folder of an inventory as more inventory, and runs what is executable there.
COPIES, TEMPLATES = ".files", ".templates"
_MAX_NOTED = 10


class OtherFiles(NamedTuple):
    texts: dict[str, str]  # by path in the inventory's folder
    notes: list[str]


def other_files(site: Site, choice: Choice, copies: Mapping[str, str], folder: str) -> OtherFiles:
    """`copies` has the text for each checksum."""
    texts, notes, left_out = {}, [], list(choice.left_out)
    variables: dict[str, object] = {}
    listed = []
    for entry in choice.entries:
        source, text = _source(site, entry), copies[entry.texts[0].checksum]
        if entry.name == TOPOLOGY:
            topology = _topology(site, entry, text, folder)
            if not topology.why_not:
                variables.update({name: with_numbers(value) for name, value in topology.for_all.items()})
                for host, own in topology.by_host.items():
                    texts[f"host_vars/{host}/slurm_topology.yml"] = as_file(own)
                continue
            notes.append(f"{TOPOLOGY} is imported as a file, since {topology.why_not}.")
        if len(entry.texts) > 1:
            text = template_of([(own.words, copies[own.checksum]) for own in entry.texts], site.members.groups)
        texts[source] = text
        if _is_submit_filter(site, entry, text):
            variables["slurm_job_submit_lua"] = source
            if idle := [host for host in entry.texts[0].hosts if host not in site.members.groups["slurm_controller"]]:
                is_written = any(site.files[host][entry.name].is_written for host in idle)
                left_out.append(LeftOut(entry.name, LITTER, "only a controller reads it", idle, is_written))
            continue
        kind = "template" if len(entry.texts) > 1 else "src"
        listed.append(
            {"name": entry.name, kind: source, **entry.traits, **({"hosts": entry.words} if entry.words else {})}
        )
    if listed:
        variables["slurm_files"] = listed
    comments = [*_moving_over(site, choice.entries), *_on_left_out(site, left_out)]
    if variables or comments:
        texts[VARIABLES_FILE] = as_file(variables, comments)
    return OtherFiles(texts, notes + _notes(site, left_out))


def _source(site: Site, entry: Entry) -> str:
    path = os.path.normpath(os.path.join("/", site.config_dir, entry.name))
    return f"{TEMPLATES}{path}.j2" if len(entry.texts) > 1 else f"{COPIES}{path}"


def _topology(site: Site, entry: Entry, text: str, folder: str) -> Topology:
    if not site.knows_nodes:
        return stays_a_file("no node was read")
    if entry.words or len(entry.texts) > 1:
        return stays_a_file("not every host has the same")
    topology = as_variables(site, text)
    hidden = (hidden_by_folder(os.path.join(folder, "host_vars", host)) for host in topology.by_host)
    path = next(filter(None, hidden), None)
    return stays_a_file(f"a folder for the host's variables would hide {path}") if path else topology


def _is_submit_filter(site: Site, entry: Entry, text: str) -> bool:
    """slurm_job_submit_lua turns the plugin on, gives each controller the script, and mends its line ends."""
    plugins = ",".join(site.values("jobsubmitplugins"))
    if entry.name != SUBMIT_FILTER or len(entry.texts) > 1 or not all(plugins.split(",")):
        return False

    class Copy(NoSources):
        def read(self, source: str) -> str:
            return text

    try:
        is_kept = read_script(SUBMIT_FILTER, "slurm_job_submit_lua", Copy()) == text
    except InputError:
        return False
    controllers = site.members.groups["slurm_controller"] & site.files.keys()
    return is_kept and has_submit_filter({"jobsubmitplugins": plugins}) and controllers <= set(entry.texts[0].hosts)


def _moving_over(site: Site, entries: Sequence[Entry]) -> Iterator[str]:
    for key in ("Prolog", "Epilog"):
        if sources := [_source(site, entry) for entry in entries if entry.run_as == key and len(entry.texts) == 1]:
            yield from _paragraph(
                f"slurm_{key.lower()} would change {key} in slurm.conf, so its scripts are in slurm_files. To move "
                f"over once the cluster is adopted, take {key} out of slurm_config and these scripts out of "
                f"slurm_files, and list them in the order in which they are to run. That takes a reconfigure."
            )
            yield f"  slurm_{key.lower()}:"
            yield from (f"    - {source}" for source in sources)


def _on_left_out(site: Site, left_out: Sequence[LeftOut]) -> Iterator[str]:
    headings = {
        SECRET: "Not copied, since they may be secret. To manage one, copy it here, encrypt it with ansible-vault, and "
        "give it an entry with its mode, owner and hosts, and `secret: true` unless every user may read it.",
        UNFIT: "Left out, and left as they are on the hosts:",
        LITTER: "Not needed:",
    }
    for kind, heading in headings.items():
        if own := [file for file in left_out if file.kind == kind]:
            yield from _paragraph(heading)
            yield from (f"  {_in_words(site, file)}" for file in own)


def _notes(site: Site, left_out: Sequence[LeftOut]) -> list[str]:
    missed = [file for file in left_out if file.kind != LITTER]
    notes = [f"Not imported: {_in_words(site, file)}" for file in missed[:_MAX_NOTED]]
    if missed[_MAX_NOTED:]:
        notes.append(f"{VARIABLES_FILE} names {len(missed) - _MAX_NOTED:,} more that were not imported.")
    if written := sorted({file.name for file in left_out if file.is_written}):
        notes.append(
            f"site.yml wrote {', '.join(written)}, and would remove what this inventory lacks. "
            "Take each entry over from the earlier inventory."
        )
    return notes


def _in_words(site: Site, file: LeftOut) -> str:
    where = "" if len(file.hosts) == len(site.files) else f" on {fold(file.hosts)[:200]}"
    return f"{file.name}{where}: {file.why}."


def _paragraph(text: str) -> list[str]:
    return ["", *textwrap.wrap(text, 116)]
