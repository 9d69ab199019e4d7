---
- name: Restart in Slurm's order
  when: __slurm_stage.action == 'restart all daemons'
  block:
    # First, or one would take over.
    - name: Stop the backup controllers
      hpcops.cluster._slurm_service:
        name: slurmctld
        step: stop
      when: "'backup' in __slurm_roles and __slurm_owed.slurmctld | default('') == 'restart'"

    - name: Stop the primary controller
      hpcops.cluster._slurm_controller:
        step: stop
        own_gres: "{{ __slurm_own_gres }}"
      register: __slurm_stopped
      delegate_to: "{{ __slurm_primary }}"
      run_once: true
      ignore_unreachable: false

    # A configless slurmd needs the controller to start. One that fails here is tried again, and reported, below.
    - name: Restart slurmd
      hpcops.cluster._slurm_service:
        name: slurmd
        step: restart
      register: __slurm_early
      failed_when: false
      when: __slurm_owed.slurmd | default('') == 'restart' and not __slurm_plan.configless and not __slurm_stopped.error

- name: Bring the primary controller onto the new files
  hpcops.cluster._slurm_controller:
    step: activate
    own_gres: "{{ __slurm_own_gres }}"
    action: "{{ __slurm_stage.action }}"
  register: __slurm_activated
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
  when: (__slurm_stage.pending or __slurm_stage.action != 'nothing') and not __slurm_stopped.error | default('')

- name: Put the previous files back
  hpcops.cluster._slurm_host:
    files: "{{ __slurm_failure.files | combine(__slurm_preview.own_files) }}"
    restart: "{{ __slurm_stage.action == 'restart all daemons' }}"
  register: __slurm_restored
  when: __slurm_failure.files | default({}) | length > 0

- name: Start, reload or restart the other daemons
  hpcops.cluster._slurm_service:
    name: "{{ item.key }}"
    step: "{{ 'none' if __slurm_paid | bool else item.value }}"
  loop: "{{ __slurm_restored.daemons | default(__slurm_owed) | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
  when: not __slurm_failure or __slurm_failure.files | length > 0
  vars:
    __slurm_paid: >-
      {{ item.key == 'slurmd' and not __slurm_failure
         and (__slurm_early.step is defined or (item.value == 'reload' and __slurm_stage.action == 'reconfigure')) }}

- name: Fail with Slurm's own message
  ansible.builtin.fail:
    msg: "{{ __slurm_failure.error }}"
  run_once: true
  when: __slurm_failure | length > 0
