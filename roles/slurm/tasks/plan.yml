---
- name: Refuse an inventory without a controller
  ansible.builtin.fail:
    msg: The group slurm_controller is empty. Put the host that runs slurmctld in it.
  run_once: true
  when: groups.get('slurm_controller', []) | length == 0

# The primary's own values count, also where --limit leaves it out.
- name: Read the cluster's variables
  ansible.builtin.set_fact:
    __slurm_cluster: >-
      {{ dict(__slurm_shared_names | zip(query('ansible.builtin.vars', *__slurm_shared_names)) | list
              + __slurm_primary_names | zip(__slurm_primary_names | map('extract', hostvars[__slurm_primary])) | list) }}
  run_once: true

- name: Read the controller's release and the last known hardware
  hpcops.cluster._slurm_host_info:
    controller: true
    config_dir: "{{ __slurm_cluster.slurm_config_dir }}"
    bin_dir: "{{ __slurm_cluster.slurm_bin_dir | default(omit, true) }}"
    manage_services: "{{ __slurm_cluster.slurm_manage_packages | bool or __slurm_cluster.slurm_manage_services | bool }}"
    sent_at: "{{ now().timestamp() }}"
  register: __slurm_controller
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false

- name: Survey the host
  hpcops.cluster._slurm_host_info:
    config_dir: "{{ slurm_config_dir }}"
    bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
    roles: "{{ __slurm_roles + ['mariadb'] * (__slurm_local_database | bool) }}"
    manage_packages: "{{ slurm_manage_packages }}"
    manage_services: "{{ slurm_manage_services }}"
    packages: "{{ slurm_package_names | default({}) }}"
    repository: "{{ slurm_repository | default(omit, true) }}"
    sent_at: "{{ now().timestamp() }}"
  register: __slurm_survey
  when: __slurm_managed | bool and __hardware_found | default({}) is not unreachable

- name: Go on without the hosts that are off
  ansible.builtin.meta: end_host
  when: __slurm_survey is unreachable or __hardware_found | default({}) is unreachable

- name: Work out the configuration
  ansible.builtin.set_fact:
    __slurm_plan: >-
      {{ __slurm_cluster | hpcops.cluster._slurm_plan(
           hostvars=hostvars, groups=groups, limit=ansible_play_hosts_all, controller=__slurm_controller,
           munge_key=lookup('ansible.builtin.unvault', __slurm_cluster.slurm_munge_key) | b64encode
                     if __slurm_cluster.get('slurm_munge_key') and __slurm_managed | bool else '') }}
  run_once: true

- name: Refuse what cannot work
  ansible.builtin.fail:
    msg: "{{ __slurm_plan.error }}"
  run_once: true
  when: "'error' in __slurm_plan"
