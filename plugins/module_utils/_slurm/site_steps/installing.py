"""The steps that give a new host its packages and keys."""

import base64
from typing import List, Optional, Sequence

from ..._errors import RefusedError
from ..host import jwt_key, keys
from ..host.install import install
from ..host.options import HostOptions
from ..host.package_manager import Repository
from ..host.packages import manager_for
from ..operations.step import StepContext


def install_packages(
    step: StepContext,
    host: HostOptions,
    family: str,
    commands: List[str],
    packages: List[str],
    repository: Optional[Repository],
) -> None:
    """Install the packages without starting their daemons, or finish an interrupted installation."""
    install(manager_for(host.runner(), family, repository), commands, packages, host.config_dir)
    step.changes.append(f"install {', '.join(packages)}")


def read_munge_key(step: StepContext) -> str:
    key = keys.current_key()
    if not key:
        raise RefusedError(f"The munge key {keys.KEY_PATH} disappeared during this run. Run the playbook again.")
    return base64.b64encode(key).decode()


def install_munge_key(step: StepContext, host: HostOptions, key: str, start: bool) -> None:
    """`key` is in base64. Without it, the host keeps its key or gets a new one."""
    if keys.install_key(host.runner(), base64.b64decode(key) if key else None, start, step.check_mode):
        step.changes.append("install the munge key")


def read_jwt_key(step: StepContext, path: str) -> str:
    key = jwt_key.read_key(path)
    if key is None:
        raise RefusedError(f"The JWT key {path} disappeared during this run. Run the playbook again.")
    return key


def install_jwt_key(step: StepContext, paths: Sequence[str], key: str, owner: str, state_dir: str) -> None:
    written = paths if step.check_mode else jwt_key.install_key(paths, key, owner, state_dir)
    step.report(f"write the JWT key to {path}" for path in written)
