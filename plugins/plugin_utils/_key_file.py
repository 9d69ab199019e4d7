"""The site's munge key on the control node."""

from ansible.errors import AnsibleError

from ..module_utils._errors import InputError
from ..module_utils._files import read_bytes
from ..module_utils._slurm.host.keys import check_size
from ._inventory import Inventory


def read_key(inventory: Inventory, path: str) -> bytes:
    """The file may be vaulted. Ansible's lookups cannot be used, because they return text and a key is binary."""
    loader = inventory.loader
    try:
        found = loader.path_dwim_relative_stack(list(inventory.task_vars["ansible_search_path"]), "files", path)
        decrypted = loader.get_real_file(found)
    except AnsibleError as error:
        raise InputError(f"slurm_munge_key cannot be read: {error}") from error
    try:
        key = read_bytes(decrypted, 1)
    finally:
        loader.cleanup_tmp_file(decrypted)
    check_size(key)
    return key
