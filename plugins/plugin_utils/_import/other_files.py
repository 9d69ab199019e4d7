"""Generates the variables and file copies for everything except slurm.conf, gres.conf and cgroup.conf."""

import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...module_utils._errors import InputError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.conf.topology import FILE_NAME as TOPOLOGY
from ...module_utils._slurm.host.site_files import SECRET, UNNEEDED, UNSUPPORTED
from ...module_utils._slurm.trial.submit_filter import FILE_NAME as SUBMIT_FILTER
from ...module_utils._slurm.trial.submit_filter import has_submit_filter
from .._planning.scripts import read_script
from .by_host import build_template
from .choosing import FileEntry, FileSelection, SkippedFile
from .site import NoSources, Site
from .text import to_yaml, unquote_numbers
from .topology import TopologyImport, as_variables, keep_as_file
from .writing import hidden_by_folder

VARIABLES_FILE = "group_vars/all/slurm_files.yml"
# Hidden folders: Ansible reads any other folder of an inventory as more inventory, and runs its executables.
COPIES, TEMPLATES = ".files", ".templates"
_MAX_NOTES = 10


class OtherFiles(NamedTuple):
    texts: dict[str, str]  # by path in the inventory's folder
    notes: list[str]


def other_files(site: Site, selection: FileSelection, copies: Mapping[str, str], folder: str) -> OtherFiles:
    """`copies` maps each checksum to the file's content."""
    texts, notes, left_out = {}, [], list(selection.left_out)
    variables: dict[str, object] = {}
    listed = []
    for entry in selection.entries:
        source, text = _source(site, entry), copies[entry.versions[0].checksum]
        if entry.name == TOPOLOGY:
            topology = _topology(site, entry, text, folder)
            if not topology.file_reason:
                variables.update({name: unquote_numbers(value) for name, value in topology.for_all.items()})
                for host, host_variables in topology.by_host.items():
                    texts[f"host_vars/{host}/slurm_topology.yml"] = to_yaml(host_variables)
                continue
            notes.append(f"{TOPOLOGY} is imported as a file, since {topology.file_reason}.")
        if len(entry.versions) > 1:
            versions = [(version.targets, copies[version.checksum]) for version in entry.versions]
            text = build_template(versions, site.members.groups)
        texts[source] = text
        if _is_submit_filter(site, entry, text):
            variables["slurm_job_submit_lua"] = source
            controllers = site.members.groups["slurm_controller"]
            if others := [host for host in entry.versions[0].hosts if host not in controllers]:
                is_written = any(site.files[host][entry.name].is_written for host in others)
                left_out.append(SkippedFile(entry.name, UNNEEDED, "only a controller reads it", others, is_written))
            continue
        kind = "template" if len(entry.versions) > 1 else "src"
        hosts = {"hosts": entry.targets} if entry.targets else {}
        listed.append({"name": entry.name, kind: source, **entry.permissions, **hosts})
    if listed:
        variables["slurm_files"] = listed
    comments = [*_migration_comments(site, selection.entries), *_skipped_file_comments(site, left_out)]
    if variables or comments:
        texts[VARIABLES_FILE] = to_yaml(variables, comments)
    return OtherFiles(texts, notes + _notes(site, left_out))


def _source(site: Site, entry: FileEntry) -> str:
    path = os.path.normpath(os.path.join("/", site.config_dir, entry.name))
    return f"{TEMPLATES}{path}.j2" if len(entry.versions) > 1 else f"{COPIES}{path}"


def _topology(site: Site, entry: FileEntry, text: str, folder: str) -> TopologyImport:
    if not site.knows_nodes:
        return keep_as_file("no node was read")
    if entry.targets or len(entry.versions) > 1:
        return keep_as_file("not every host has the same content")
    topology = as_variables(site, text)
    hidden = (hidden_by_folder(os.path.join(folder, "host_vars", host)) for host in topology.by_host)
    path = next(filter(None, hidden), None)
    return keep_as_file(f"a folder for the host's variables would hide {path}") if path else topology


def _is_submit_filter(site: Site, entry: FileEntry, text: str) -> bool:
    """Whether slurm_job_submit_lua would change nothing. It enables the plugin, and fixes and installs the script."""
    plugins = ",".join(site.values("jobsubmitplugins"))
    if entry.name != SUBMIT_FILTER or len(entry.versions) > 1 or not all(plugins.split(",")):
        return False

    class Copy(NoSources):
        def read(self, source: str) -> str:
            return text

    try:
        is_unchanged = read_script(SUBMIT_FILTER, "slurm_job_submit_lua", Copy()) == text
    except InputError:
        return False
    controllers = site.members.groups["slurm_controller"] & site.files.keys()
    return (
        is_unchanged
        and has_submit_filter({"jobsubmitplugins": plugins})
        and controllers <= set(entry.versions[0].hosts)
    )


def _migration_comments(site: Site, entries: Sequence[FileEntry]) -> Iterator[str]:
    for key in ("Prolog", "Epilog"):
        if sources := [_source(site, entry) for entry in entries if entry.run_as == key and len(entry.versions) == 1]:
            yield from _paragraph(
                f"slurm_{key.lower()} would change {key} in slurm.conf, so these scripts are in slurm_files. To switch "
                f"after adoption, remove {key} from slurm_config and the scripts from slurm_files. Then list the "
                "scripts as below, in the order in which they must run. The switch needs a reconfigure."
            )
            yield f"  slurm_{key.lower()}:"
            yield from (f"    - {source}" for source in sources)


def _skipped_file_comments(site: Site, left_out: Sequence[SkippedFile]) -> Iterator[str]:
    headings = {
        SECRET: "Not copied, because they may be secret. To manage such a file, copy it here and encrypt it with "
        "ansible-vault. Add an entry with its mode, owner and hosts, and `secret: true` unless every user may read it.",
        UNSUPPORTED: "Not imported, and left unchanged on the hosts:",
        UNNEEDED: "Not needed:",
    }
    for kind, heading in headings.items():
        if files := [file for file in left_out if file.kind == kind]:
            yield from _paragraph(heading)
            yield from (f"  {_describe(site, file)}" for file in files)


def _notes(site: Site, left_out: Sequence[SkippedFile]) -> list[str]:
    missed = [file for file in left_out if file.kind != UNNEEDED]
    notes = [f"Not imported: {_describe(site, file)}" for file in missed[:_MAX_NOTES]]
    if missed[_MAX_NOTES:]:
        notes.append(f"{VARIABLES_FILE} names {len(missed) - _MAX_NOTES:,} more files that were not imported.")
    if written := sorted({file.name for file in left_out if file.is_written}):
        notes.append(
            f"site.yml wrote {', '.join(written)}, and would remove what this inventory lacks. "
            "Copy each file's entry from the earlier inventory."
        )
    return notes


def _describe(site: Site, file: SkippedFile) -> str:
    where = "" if len(file.hosts) == len(site.files) else f" on {fold(file.hosts)[:200]}"
    return f"{file.name}{where}: {file.why}."


def _paragraph(text: str) -> list[str]:
    return ["", *textwrap.wrap(text, 116)]
