"""The steps that make a new host ready for Slurm's files."""

from collections.abc import Iterator, Mapping

from ...module_utils._slurm.change.plan import Plan
from ...module_utils._slurm.host.observed import Installation
from .step import Observed, Options, Step, each


def network_steps(observed: Observed, plan: Plan) -> Iterator[Step]:
    options = {"may_be_off": plan.may_be_off, "nodes": list(plan.unprepared.values())}
    yield Step("Check name resolution and ports", "check_network", each(_unprepared(observed, plan)), options)


def preparation_steps(observed: Observed, plan: Plan) -> Iterator[Step]:
    unprepared = _unprepared(observed, plan)
    if unprepared:
        managed = {name: found for name, found in unprepared.items() if observed.hosts[name].options.manage_packages}
        yield from _installation_steps(observed, plan, managed)
        yield from _state_dir_steps(observed, plan, unprepared)
        yield from _key_steps(observed, plan, unprepared)
        lacking = {name: {"paths": paths} for name, paths in plan.jwt_key.lacking.items() if name in unprepared}
        holder = plan.jwt_key.holder or observed.controllers[0]
        yield Step("Install the JWT key", "install_jwt_key", lacking, {"holder": holder})


def _unprepared(observed: Observed, plan: Plan) -> dict[str, Installation]:
    found = ((name, host.found.installation) for name, host in observed.hosts.items() if name in plan.unprepared)
    return {name: installation for name, installation in found if installation}


def _installation_steps(observed: Observed, plan: Plan, hosts: Mapping[str, Installation]) -> Iterator[Step]:
    packages = {name: plan.packages.get(name, []) + found.other_packages for name, found in hosts.items()}
    if observed.check_mode:
        lacking = [name for name, found in hosts.items() if found.uid is None or found.missing_commands]
        user = f"The user slurm, with the id {plan.uid}"
        messages = {name: {"message": f"{user}, and: {', '.join(packages[name])}"} for name in lacking}
        yield Step("Report what would be installed", "report_change", messages)
        return
    # Create the user first, because the packages would choose their own uid.
    without_user = each(name for name, found in hosts.items() if found.uid is None)
    yield Step("Create the user slurm", "create_user", without_user, {"uid": plan.uid})
    installs: dict[str, Options] = {
        name: {"family": found.family, "commands": found.missing_commands, "packages": packages[name]}
        for name, found in hosts.items()
        if packages[name]
    }
    yield Step("Add the repository", "add_repository", each(name for name in installs if hosts[name].adds_repository))
    yield Step("Install packages", "install_packages", installs)


def _state_dir_steps(observed: Observed, plan: Plan, unprepared: Mapping[str, Installation]) -> Iterator[Step]:
    new = [name for name in observed.controllers if name in unprepared and observed.hosts[name].options.manage_services]
    if new and len(observed.controllers) > 1 and not observed.check_mode:
        absent = {*observed.absent, *plan.left_out.controllers}
        options = {
            "state_dir": plan.state_dir,
            "backups": [name for name in observed.controllers[1:] if name not in absent],
            # NFS caches a failed lookup for up to a minute.
            "timeout": min(observed.primary.options.timeout, 70),
        }
        yield Step("Check that the controllers share their state", "check_state_dir", options=options)


def _key_steps(observed: Observed, plan: Plan, unprepared: Mapping[str, Installation]) -> Iterator[Step]:
    primary = observed.primary.found.installation
    is_new = not plan.key_file and not (primary and primary.key_digest)
    if is_new:
        yield Step("Generate the munge key", "make_key")
    # Check mode does not generate a key, so there is no key to read.
    from_primary = not plan.key_file and not (is_new and observed.check_mode)
    options = {"key_file": plan.key_file, "from_primary": from_primary}
    yield Step("Install the munge key", "install_key", each(unprepared), options)
