---
- name: Compare the host with the new configuration
  hpcops.cluster._slurm_host:
    files: "{{ __slurm_plan.files }}"
    preview: true
  register: __slurm_preview
  # The primary's files are the next step's.
  when: __slurm_managed | bool or inventory_hostname != __slurm_primary or 'slurm_compute' in group_names

- name: Go on without the hosts that are off
  ansible.builtin.meta: end_host
  when: __slurm_preview is unreachable

- name: Refuse what a host cannot take
  ansible.builtin.fail:
    msg: "Nothing was changed. {{ __slurm_refusals }}"
  run_once: true
  when: __slurm_refusals | length > 0
  vars:
    __slurm_refusals: "{{ ansible_play_hosts | hpcops.cluster._slurm_findings(hostvars, '__slurm_preview', 'refusals') }}"

- name: Check the change on the controller
  hpcops.cluster._slurm_controller:
    step: stage
    absent: "{{ ansible_play_hosts_all | difference(ansible_play_hosts) }}"
    own_gres: "{{ __slurm_own_gres }}"
    adopt: "{{ __slurm_cluster.slurm_adopt }}"
  register: __slurm_stage
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false

- name: Say what it takes
  ansible.builtin.debug:
    msg: "{{ __slurm_stage.summary }}"
  run_once: true

- name: Bring up slurmdbd, and what the new configuration needs in it
  ansible.builtin.include_tasks:
    file: database.yml
    apply:
      any_errors_fatal: true
  when: __slurm_managed | bool and ('slurm_database' in group_names or inventory_hostname == __slurm_primary)

- name: Write the host's files
  hpcops.cluster._slurm_host:
    files: "{{ __slurm_plan.files }}"
    restart: "{{ __slurm_stage.action == 'restart all daemons' }}"
  register: __slurm_written
  when: __slurm_preview.needed | default(false) or (__slurm_stage.pending and slurm_manage_services | bool)
