---
__import_dir: "{{ import_dir | expanduser | realpath }}"
__import_config_dir: "{{ slurm_config_dir | default('/etc/slurm', true) }}"
__import_has_accounts: >-
  {{ import_accounts | bool and 'slurmdbd' in __import_info['config'].get('AccountingStorageType', '') | lower }}
__import_next_step: >-
  Read the files in {{ __import_dir }}, then see what site.yml would do with `--check --diff -e slurm_adopt=true`.
__import_database: "{{ import_slurmdbd | bool and 'slurm_database' in group_names }}"
__import_controllers_settings: >-
  {{ hostvars[(groups.get('slurm_controller') or groups['all'])[0]]['__import_settings'] | default({'config': {}}) }}
