---
- name: "{{ __slurm_step_name }}"
  ansible.builtin.debug:
    msg: "{{ __slurm_own.message }}"
  changed_when: true
  when: inventory_hostname in __slurm_step.hosts
