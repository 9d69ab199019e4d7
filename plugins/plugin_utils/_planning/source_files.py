"""The site's files and templates on the control node."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import lookup_loader
from ansible.template import Templar

from ...module_utils._errors import InputError
from ...module_utils._files import read_bytes
from .listed_files import MAX_MIB, Template


class Rendered(NamedTuple):
    """One host's templates. The errors are raised later, so that they end the run for every host."""

    texts: Mapping[str, str]
    errors: Sequence[str]


class SourceFiles:
    """Searches next to the inventory, then next to the playbook, including their files/ or templates/ folders."""

    def __init__(
        self, loader: DataLoader, task_vars: Mapping[str, Any], rendered: Mapping[str, Mapping[str, str]] | None = None
    ) -> None:
        """`rendered` has each host's rendered templates."""
        self._loader, self._task_vars, self._rendered = loader, task_vars, rendered or {}

    def read(self, source: str) -> str:
        """The file may be encrypted with Ansible Vault, and may be binary."""
        try:
            decrypted = self._loader.get_real_file(self.find(source, "files"))
        except AnsibleError as error:
            raise InputError(f"{source} cannot be read: {error}") from error
        try:
            return read_bytes(decrypted, MAX_MIB).decode("utf-8", "surrogateescape")
        finally:
            self._loader.cleanup_tmp_file(decrypted)

    def rendered(self, name: str) -> Mapping[str, str]:
        return {host: texts[name] for host, texts in self._rendered.items() if name in texts}

    def find(self, source: str, subfolder: str) -> str:
        inventories = [str(path) for path in self._task_vars.get("ansible_inventory_sources", ())]
        folders = [
            path if os.path.isdir(path) else os.path.dirname(path) for path in inventories if os.path.exists(path)
        ]
        folders = list(dict.fromkeys([*folders, *map(str, self._task_vars["ansible_search_path"])]))
        candidates = [
            os.path.join(folder, subpath, os.path.expanduser(source))
            for folder in folders
            for subpath in (subfolder, "")
        ]
        found = next(filter(os.path.exists, candidates), None)
        if not found:
            raise InputError(f"{source} does not exist. Put it beside the inventory, in {folders[0]}, or correct it.")
        if not os.path.isfile(found):
            raise InputError(f"{found} is not a file. Give each file its own entry.")
        return os.path.abspath(found)

    def render(
        self, templar: Templar, host: str, templates: Sequence[Template], variables: Mapping[str, Any]
    ) -> Rendered:
        lookup = lookup_loader.get("ansible.builtin.template", loader=self._loader, templar=templar)
        texts, errors = {}, []
        for template in templates:
            try:
                path = self.find(template.source, "templates")
                # Before ansible-core 2.19, a text that looks like a list would become one.
                options = {} if hasattr(templar, "evaluate_expression") else {"convert_data": False}
                texts[template.name] = str(lookup.run([path], dict(variables), **options)[0] or "")
            except InputError as error:
                errors.append(f'The entry "{template.name}" of slurm_files: {error}')
            except AnsibleError as error:
                cause = "The entry is secret, so the cause is not shown." if template.secret else str(error)
                errors.append(
                    f'The entry "{template.name}" of slurm_files: {template.source} fails for {host}. {cause}'
                )
        return Rendered(texts, errors)
