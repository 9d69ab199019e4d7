"""Refuses to replace the site's own files unless slurm_adopt is set."""

from typing import List, Sequence

from ..host.config_folder import ConfigFolder
from ..host.install import possible_examples
from ..host.managed_file import PARSED_FILES, ManagedFile, Texts
from ..host.options import HostOptions
from ..host.packages import manager_for, this_family


def adoption_refusals(
    host: HostOptions, folder: ConfigFolder, files: Sequence[ManagedFile], current: Texts, installs_skipped: bool
) -> List[str]:
    """An unchanged example file from a package may be replaced without slurm_adopt."""
    if host.adopt:
        return []
    examples = possible_examples() if installs_skipped else []
    others = [file.name for file in files if file.name not in PARSED_FILES and not file.name.startswith("/")]
    foreign = [folder.path_of(name) for name in others if folder.is_foreign(name, current[name])]
    os_family = this_family() if foreign else None
    if os_family:
        examples += filter(manager_for(host.runner(), os_family, None).is_example, foreign)
    return folder.adoption_refusals(files, current, examples)
