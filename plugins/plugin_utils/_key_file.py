"""The site's munge key on the control node."""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from ..module_utils._errors import InputError
from ..module_utils._files import read_bytes
from ..module_utils._slurm.host.keys import check_size


def read_key(loader: DataLoader, path: str, task_vars: Mapping[str, Any]) -> bytes:
    """The file may be vaulted. Ansible's lookups cannot be used, because they return text and a key is binary."""
    try:
        found = loader.path_dwim_relative_stack(list(task_vars["ansible_search_path"]), "files", path)
        decrypted = loader.get_real_file(found)
    except AnsibleError as error:
        raise InputError(f"slurm_munge_key cannot be read: {error}") from error
    try:
        key = read_bytes(decrypted, 1)
    finally:
        loader.cleanup_tmp_file(decrypted)
    check_size(key)
    return key
