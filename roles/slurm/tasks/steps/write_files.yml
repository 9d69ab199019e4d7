---
# A failure is reported at the end, once the change has been undone.
- name: Write the host's files
  hpcops.cluster._slurm_host:
    host: "{{ __slurm_survey.host }}"
    step: write
    files: "{{ lookup('ansible.builtin.file', __slurm_plan.folder ~ '/files.json') | string }}"
    action: "{{ __slurm_step.options.action }}"
    shown: "{{ __slurm_own.shown | default([]) }}"
  register: __slurm_written
  failed_when: false
  when: inventory_hostname in __slurm_step.hosts

- name: Go on without the hosts that have gone off
  ansible.builtin.meta: end_host
  when: __slurm_written is unreachable
