"""Unpacks the new release beside the installed release, and runs it from there."""

import os
import re
import shlex
from typing import Dict, Mapping, NamedTuple

from ..._errors import CommandError
from ..._files import write_atomically
from ..._runner import Runner
from ..daemons.registry import daemons_of
from ..host.files import readable_by_all
from ..host.installation import installed_release
from .host_upgrade import HostUpgrade

# Another C library does not work with the host's loader.
_C_LIBRARY = re.compile(r"(libc6|libc-bin|glibc)[-_]")
# Every build of Slurm has this plugin.
_KNOWN_PLUGIN = "auth_munge.so"


class NewSlurm(NamedTuple):
    runner: Runner
    plugin_dir: str  # empty where the new release is the installed one
    installed_plugin_dir: str  # the path of plugin_dir after the installation

    def settings(self, site: Mapping[str, str]) -> Dict[str, str]:
        """Return the settings that make the new Slurm load its own plugins and the site's plugins."""
        others = [path for path in site.get("plugindir", "").split(":") if path and not has_slurms_plugins(path)]
        return {"plugindir": ":".join([self.plugin_dir, *others])} if self.plugin_dir else {}


def has_slurms_plugins(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, _KNOWN_PLUGIN))


def unpack(upgrade: HostUpgrade) -> None:
    """Each program gets a wrapper script that starts it with the unpacked libraries."""
    root, scripts = upgrade.workspace.new_folder("root"), upgrade.workspace.new_folder("bin")
    files = [path for path in upgrade.workspace.packages("new") if not _C_LIBRARY.match(os.path.basename(path))]
    with readable_by_all():
        upgrade.manager().unpack(files, root)
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(root) for name in sorted(names)]
    libraries = [path for path in paths if re.search(r"/lib[^/]*\.so[.\d]*$", path)]
    env = {
        "LD_LIBRARY_PATH": ":".join(dict.fromkeys(map(os.path.dirname, libraries))),
        # A program's RPATH overrides LD_LIBRARY_PATH, and would load the installed library.
        "LD_PRELOAD": next((path for path in libraries if path.endswith("/libslurmfull.so")), ""),
    }
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in env.items())
    for path in paths:
        program = re.fullmatch(r"(.*/s?bin/(s[a-z]+))(-wlm)?", path)
        if program:
            # Debian's programs get their names from update-alternatives, and Slurm identifies a daemon by its name.
            os.replace(path, program.group(1))
            text = f'#!/bin/sh\n{settings} exec {shlex.quote(program.group(1))} "$@"\n'
            write_atomically(os.path.join(scripts, program.group(2)), text, 0o755)
    runner = new_slurm(upgrade).runner
    for daemon in (daemon.name for daemon in daemons_of(upgrade.host.roles) if upgrade.runner.find(daemon.name)):
        found = os.path.exists(os.path.join(scripts, daemon)) and installed_release(runner, daemon)
        if found != upgrade.options.release:
            content = f"the {daemon} of Slurm {found}" if found else f"no {daemon}"
            raise CommandError(
                f"the new packages have {content}, but their version is {upgrade.options.version}. Check their build."
            )


def new_slurm(upgrade: HostUpgrade) -> NewSlurm:
    root = upgrade.workspace.path("root")
    if not os.path.isdir(root):
        return NewSlurm(upgrade.runner, "", "")
    plugin_dir = next((folder for folder, _, names in os.walk(root) if _KNOWN_PLUGIN in names), None)
    if not plugin_dir:
        raise CommandError(f"the new packages have no {_KNOWN_PLUGIN}. Check how they were built.")
    runner = upgrade.host._replace(bin_dir=upgrade.workspace.path("bin")).runner()
    return NewSlurm(runner, plugin_dir, plugin_dir[len(root) :])
