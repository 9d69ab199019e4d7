---
- name: "{{ __slurm_step_name }}"
  ansible.builtin.debug:
    msg: "{{ __slurm_own.message }}"
  changed_when: true
  when: __slurm_takes_step | bool
