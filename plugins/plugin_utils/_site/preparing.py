"""The steps that make a new host ready for Slurm's files: its user, its packages and its keys."""

import base64
import secrets

from ...module_utils._slurm.host.managed_file import texts_of
from ...module_utils._slurm.host.observed import Installation
from ...module_utils._slurm.host.options import HostOptions
from ...module_utils._slurm.operations.step import UNLISTED
from ...module_utils._slurm.site_steps import installing
from .._engine.host import Call, Host, call, module, remote
from .._engine.steps import Step, reading, writing
from .._key_file import read_key
from .._planning.host_options import read_software
from .participants import Participants

# The size of an HS256 hash.
_JWT_KEY_BYTES = 32
# NFS caches a failed lookup for up to a minute.
_NFS_SECONDS = 70


def prepare_hosts(cluster: Participants) -> None:
    if not unprepared_hosts(cluster):
        return
    install_packages(cluster)
    _check_shared_state(cluster)
    _install_munge_key(cluster)
    _install_jwt_key(cluster)


def install_packages(cluster: Participants) -> None:
    plan = cluster.plan
    installations = {
        name: call(_install, cluster.surveyed[name].options, found, plan.uid, plan.packages.get(name, []))
        for name, found in unprepared_hosts(cluster).items()
        if cluster.surveyed[name].options.manage_packages
    }
    cluster.take_step(writing("Create the user slurm, and install the packages"), installations)


def unprepared_hosts(cluster: Participants) -> dict[str, Installation]:
    found = {name: host.found.installation for name, host in cluster.hosts.items() if name in cluster.plan.unprepared}
    return {name: installation for name, installation in found.items() if installation}


def _install(host: Host, options: HostOptions, found: Installation, uid: int, slurm_packages: list[str]) -> None:
    packages, repository = slurm_packages + found.other_packages, read_software(host.variables).repository
    # Create the user first, because the packages would choose their own uid.
    if found.uid is None:
        if not host.check_mode:
            _create_user(host, uid)
        host.changes.append(f"create the user slurm, with the id {uid}")
    if packages and host.check_mode:
        host.changes.append(f"install {', '.join(packages)}")
    elif packages:
        if found.adds_repository and repository:
            # The repository is disabled, so that a routine system update does not upgrade Slurm.
            source = {
                "baseurl": repository.baseurl,
                "gpgcheck": repository.gpgcheck,
                "gpgkey": repository.gpgkey or None,
            }
            host.module(
                "ansible.builtin.yum_repository",
                "add the repository",
                name=repository.name,
                description="Slurm",
                enabled=False,
                **source,
            )
        host.run(installing.install_packages, options, str(found.family), found.missing_commands, packages, repository)


def _create_user(host: Host, uid: int) -> None:
    host.module("ansible.builtin.group", UNLISTED, name="slurm", gid=uid, system=True)
    no_login = {"home": "/nonexistent", "create_home": False, "shell": "/usr/sbin/nologin"}
    host.module("ansible.builtin.user", UNLISTED, name="slurm", uid=uid, group="slurm", system=True, **no_login)


def _check_shared_state(cluster: Participants) -> None:
    """A marker file that the primary controller creates must appear on each backup controller."""
    run, folder, unprepared = cluster.run, cluster.plan.state_dir, unprepared_hosts(cluster)
    new = [name for name in cluster.controllers if name in unprepared and cluster.hosts[name].options.manage_services]
    if not new or len(cluster.controllers) == 1 or run.check_mode:
        return
    marker, absent = f"{folder}/.hpcops-shared", {*cluster.absent, *cluster.plan.left_out.controllers}
    timeout = min(cluster.primary.options.timeout, _NFS_SECONDS)

    def wait_on(name: str) -> Call[object]:
        message = (
            f"{name} does not share StateSaveLocation with {run.controller}, so it would take over with no jobs. "
            f"Mount {folder} on both from shared storage, or set StateSaveLocation in slurm_config."
        )
        return module("ansible.builtin.wait_for", path=marker, timeout=timeout, msg=message)

    remove = call(_run_as_owner, folder, ["rm", "-f", marker])
    with run.cleaning_up(lambda: run.on_controller(Step("Remove the marker file"), remove)):
        run.on_controller(
            Step("Create a marker file in the state folder"), call(_run_as_owner, folder, ["touch", marker])
        )
        waits = [(name, wait_on(name)) for name in cluster.controllers[1:] if name not in absent]
        run.in_turn(reading("Check that the controllers share their state"), waits)


def _run_as_owner(host: Host, folder: str, argv: list[str]) -> None:
    """NFS commonly denies access to root."""
    found = host.module("ansible.builtin.stat", path=folder)["stat"]
    if not found["exists"]:
        host.module(
            "ansible.builtin.file", f"create {folder}", path=folder, state="directory", owner="slurm", mode="0755"
        )
    host.module("ansible.builtin.command", UNLISTED, argv=["runuser", "-u", found.get("pw_name", "slurm"), "--", *argv])


def _install_munge_key(cluster: Participants) -> None:
    run, key_file, primary = cluster.run, cluster.plan.key_file, cluster.primary
    is_new = not key_file and not (primary.found.installation and primary.found.installation.key_digest)
    if is_new:
        run.on_controller(
            writing("Generate the munge key"), remote(installing.install_munge_key, primary.options, "", False)
        )
    if key_file:
        key = run.decide(lambda inventory: base64.b64encode(read_key(inventory, key_file)).decode())
    elif is_new and run.check_mode:
        key = ""
    else:
        key = run.on_controller(_reading_secret("Read the munge key"), remote(installing.read_munge_key))
    options = {name: cluster.surveyed[name].options for name in unprepared_hosts(cluster)}
    calls = {name: remote(installing.install_munge_key, own, key, own.manage_services) for name, own in options.items()}
    cluster.take_step(writing("Install the munge key, and start munge"), calls)


def _install_jwt_key(cluster: Participants) -> None:
    run, plan, wanted = cluster.run, cluster.plan, cluster.plan.jwt_key
    lacking = {name: paths for name, paths in wanted.lacking.items() if name in unprepared_hosts(cluster)}
    if not lacking:
        return
    if wanted.holder and not run.check_mode:
        key = run.on_host(
            _reading_secret("Read the JWT key"), wanted.holder, remote(installing.read_jwt_key, wanted.path)
        )
    else:
        key = texts_of(plan.files).get(wanted.file) or run.decide(lambda _: _new_jwt_key())
    calls = {
        name: remote(installing.install_jwt_key, paths, key, wanted.owner, plan.state_dir)
        for name, paths in lacking.items()
    }
    cluster.take_step(writing("Install the JWT key"), calls, is_vital=True)


def _new_jwt_key() -> str:
    return secrets.token_bytes(_JWT_KEY_BYTES).decode("utf-8", "surrogateescape")


def _reading_secret(title: str) -> Step:
    return Step(title, writes=False, is_secret=True)
