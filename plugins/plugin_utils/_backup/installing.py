"""Plans the steps of site.yml that install the user, packages and munge key on a bare controller or database host."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, cast

from ...module_utils._errors import RefusedError
from ...module_utils._hostlist import fold
from ...module_utils._slurm.backup.manifest import KEY
from ...module_utils._slurm.backup.pieces import fault_of, unpacked
from ...module_utils._slurm.change.plan import Accounts, LeftOut, Plan
from ...module_utils._slurm.host.keys import digest
from ...module_utils._slurm.host.observed import Controller
from ...module_utils._slurm.settings import parse_release
from .._engine.run import Run, raise_errors
from .._findings import by_finding
from .._inventory import Inventory
from .._key_file import read_key
from .._planning import preflight
from .._planning.hosts import Hosts, Surveyed, read_hosts
from .._planning.packages import choose
from .._site.participants import Participants
from .._site.survey import survey_hosts, survey_primary
from .context import RestoreContext
from .moves import local_folder
from .refusals import release_refusal


class _Key(NamedTuple):
    file: str  # on the control node; empty for the primary's own
    digest: str | None


def plan_installation(run: Run, context: RestoreContext, folder: str) -> tuple[Participants | None, list[str]]:
    """Return the servers, or the reasons to refuse. `folder` has the backup's parts for the control node."""
    primary = survey_primary(run)
    in_play = run.decide(lambda inventory: [name for name in context.hosts if name in inventory.batch])
    results = survey_hosts(run, primary, in_play)
    raise_errors({**results.errors, **results.unreachable}, "Nothing was changed.")
    surveyed = results.values

    def plan(inventory: Inventory) -> tuple[Plan | None, list[str]]:
        groups = {"slurm_controller": context.controllers, "slurm_database": context.databases}
        hosts = read_hosts(inventory.hostvars, groups, surveyed)
        return _plan(context, hosts, primary.surveyed, _key(inventory, context, primary.surveyed, folder))

    planned, problems = run.decide(plan)
    controllers = list(context.controllers)
    return planned and Participants(run, planned, primary.surveyed, controllers, surveyed, needs_all=True), problems


def _key(inventory: Inventory, context: RestoreContext, primary: Surveyed, folder: str) -> _Key:
    if KEY in context.for_control_node:
        pieces = context.manifest.parts[KEY].pieces
        if fault := fault_of(folder, pieces[0]):
            raise RefusedError(f"Nothing was changed. The munge key did not arrive whole: {fault}.")
        path = Path(local_folder(), "munge.key")
        path.write_bytes(b"".join(unpacked(folder, pieces)))
        return _Key(str(path), digest(path.read_bytes()))
    own = str(inventory.variables(context.controllers[0]).get("slurm_munge_key") or "")
    # A drill gets a new key, so that no daemon of the original cluster accepts its messages.
    if own and not context.is_drill:
        return _Key(own, digest(read_key(inventory, own)))
    return _Key("", primary.found.installation.key_digest if primary.found.installation else None)


def _plan(context: RestoreContext, hosts: Hosts, primary: Surveyed, key: _Key) -> tuple[Plan | None, list[str]]:
    surveyed = {name: host.survey for name, host in hosts.by_name.items() if host.survey}
    found = {name: host.installation for name, host in hosts.by_name.items() if host.installation}
    if missing := [name for name in context.hosts if name not in surveyed]:
        return None, [f"--limit leaves out {fold(missing)}. A restore needs every controller and slurmdbd host."]
    if unmanaged := [name for name, host in surveyed.items() if not host.options.manage_services]:
        return None, [
            f"A restore stops and starts the daemons, and slurm_manage_services is false for {fold(unmanaged)}."
        ]
    in_use = {name: host.key_digest for name, host in found.items() if host.key_in_use}
    in_use.update({name: node.key_digest for name, node in context.nodes.items() if node.key_digest})
    if others := [name for name, digest in in_use.items() if digest != key.digest]:
        return None, [_key_mismatch(context, fold(others))]

    manifest, controller = context.manifest, cast(Controller, primary.found.controller)
    choice = choose(hosts, controller, parse_release(manifest.release) if manifest.release else None)
    uid = preflight.wanted_uid(manifest.uid, found.values())
    problems = choice.problems + preflight.problems(found, primary.found.installation, uid, key.digest)
    problems += by_finding((name, _release_refusals(context, name, choice.packages.get(name), hosts)) for name in found)
    plan = Plan(
        files=[],
        known_hardware="",
        warnings=[],
        release=manifest.release,
        allow=[],
        configless=False,
        accounts=Accounts([], []),
        left_out=LeftOut(False, "", "", []),
        uid=uid,
        key_file=key.file,
        state_dir=manifest.state_dir,
        may_be_off=[],
        packages=choice.packages,
        unprepared={name: name for name, host in found.items() if not preflight.is_prepared(host, key.digest)},
        must_register={},
    )
    return plan, problems


def _release_refusals(context: RestoreContext, name: str, packages: list[str] | None, hosts: Hosts) -> list[str]:
    found, manifest = hosts.by_name[name].installation, context.manifest
    release = next((offer.release for offer in found.offers if offer.packages == packages), "") if found else ""
    wanted: Mapping[str, str] = {"slurmctld": manifest.release, "slurmdbd": manifest.database_release}
    return [
        text
        for daemon in context.daemons(name)
        for text in release_refusal(daemon, "would get", release, wanted[daemon])
    ]


def _key_mismatch(context: RestoreContext, hosts: str) -> str:
    if "munge_key" in context.allow or "configuration" not in context.parts:
        return f"The munge key in use on {hosts} is not the primary's. Point slurm_munge_key to the key in use."
    return (
        f"The munge key in use on {hosts} is not the backup's, so the backup may be of another cluster with this name. "
        'If the backup is of this cluster, add "munge_key" to restore_allow to keep the key in use.'
    )
