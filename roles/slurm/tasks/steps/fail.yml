---
- name: "{{ __slurm_step_name }}"
  ansible.builtin.fail:
    msg: "{{ __slurm_step.options.message }}"
  run_once: true
