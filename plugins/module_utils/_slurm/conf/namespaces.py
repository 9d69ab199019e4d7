"""The plugin that gives each job its own namespace, and the plugin's configuration file."""

from typing import Mapping, Optional

# Slurm 25.11 renamed JobContainerType to NamespaceType.
KEYS = ("jobcontainertype", "namespacetype")
FILE_OF_PLUGIN = {"tmpfs": "job_container.conf", "linux": "namespace.yaml"}


def file_of(settings: Mapping[str, str], key: str) -> Optional[str]:
    return FILE_OF_PLUGIN.get(settings.get(key, "").lower().rpartition("/")[2])
