---
__slurm_primary: "{{ groups['slurm_controller'][0] }}"
__slurm_managed: "{{ slurm_manage_packages | bool or slurm_manage_services | bool }}"

# The variables that describe the cluster as a whole, and not one host.
__slurm_shared_pattern: "^slurm_(cluster_name|version|munge_key|uid|accounts|qos|budgets?|budget_.*|rates|adopt|allow\
  |config|cgroup_config|gres_config|nodes|partitions|config_dir|bin_dir|timeout|manage_services|manage_packages\
  |use_defaults|enforce_limits|configless|memory_reserve_mb|gpu_type_names)$"
__slurm_shared_names: "{{ query('ansible.builtin.varnames', __slurm_shared_pattern) }}"
__slurm_primary_names: >-
  {{ hostvars[__slurm_primary] | select('match', __slurm_shared_pattern) | list
     if inventory_hostname != __slurm_primary else [] }}

__slurm_roles: >-
  {{ ['primary'] * (inventory_hostname == __slurm_primary)
     + ['backup'] * (inventory_hostname in groups['slurm_controller'][1:])
     + ['compute'] * ('slurm_compute' in group_names)
     + ['login'] * ('slurm_login' in group_names)
     + ['database'] * ('slurm_database' in group_names) }}
__slurm_local_database: >-
  {{ 'slurm_database' in group_names
     and (slurmdbd_config | default({}) | hpcops.cluster._slurmdbd_conf('', hostvars, groups['slurm_database'])).local }}
__slurm_packages: "{{ __slurm_plan.packages.get(inventory_hostname, []) + __slurm_survey.other_packages }}"

__slurm_own_gres: >-
  {{ ansible_play_hosts | map('extract', hostvars, '__slurm_preview') | map(attribute='own_gres', default={}) | list
     if __slurm_cluster.slurm_adopt | bool else [] }}

# What this host's slurmd or backup slurmctld must do.
__slurm_owed: "{{ __slurm_written.daemons | default(__slurm_preview.daemons) | default({}) }}"
# The result of the step that undid the change, if one did.
__slurm_failure: >-
  {{ [__slurm_stopped | default({}), __slurm_activated | default({})] | selectattr('error', 'defined')
     | selectattr('error') | first | default({}) }}
