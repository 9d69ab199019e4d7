"""The plugin that gives each job a namespace of its own, and the file that it reads."""

from typing import Mapping, Optional

# The second is its name from 25.11.
KEYS = ("jobcontainertype", "namespacetype")
FILE_OF_PLUGIN = {"tmpfs": "job_container.conf", "linux": "namespace.yaml"}


def file_of(settings: Mapping[str, str], key: str) -> Optional[str]:
    return FILE_OF_PLUGIN.get(settings.get(key, "").lower().rpartition("/")[2])
