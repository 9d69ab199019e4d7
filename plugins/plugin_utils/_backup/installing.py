"""The steps of site.yml that install the user, packages and munge key on a bare controller or database host."""

from collections.abc import Mapping
from typing import NamedTuple, cast

from ...module_utils._hostlist import fold
from ...module_utils._slurm.change.plan import Accounts, LeftOut, Plan
from ...module_utils._slurm.host.observed import Controller
from ...module_utils._slurm.settings import parse_release
from .._planning import preflight
from .._planning.findings import by_finding
from .._planning.hosts import Hosts, Surveyed
from .._planning.packages import choose
from .._steps.preparing import preparation_steps
from .._steps.step import Observed, Step
from .context import RestoreContext
from .refusals import release_refusal


class Key(NamedTuple):
    file: str  # on the control node; empty for the primary's own
    digest: str | None


def installation(
    context: RestoreContext, hosts: Hosts, primary: Surveyed, key: Key, check_mode: bool
) -> tuple[list[Step], list[str]]:
    """Return the steps and the refusals. `hosts` are the controllers and the database hosts."""
    surveyed = {name: host.survey for name, host in hosts.by_name.items() if host.survey}
    found = {name: host.installation for name, host in hosts.by_name.items() if host.installation}
    if missing := [name for name in context.hosts if name not in surveyed]:
        return [], [f"--limit leaves out {fold(missing)}. A restore needs every controller and slurmdbd host."]
    if unmanaged := [name for name, host in surveyed.items() if not host.options.manage_services]:
        return [], [
            f"A restore stops and starts the daemons, and slurm_manage_services is false for {fold(unmanaged)}."
        ]
    in_use = {name: host.key_digest for name, host in found.items() if host.key_in_use}
    in_use.update({name: node.key_digest for name, node in context.nodes.items() if node.key_digest})
    if others := [name for name, digest in in_use.items() if digest != key.digest]:
        return [], [_key_mismatch(context, fold(others))]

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
    steps = preparation_steps(Observed(check_mode, context.controllers, primary, surveyed), plan)
    return [step for step in steps if not step.is_empty], problems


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
