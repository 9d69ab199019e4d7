---
- name: Decide the steps of the phase {{ __slurm_phase }}
  hpcops.cluster._slurm_steps:
    phase: "{{ __slurm_phase }}"
  register: __slurm_decided
  run_once: true

# Every host includes every step, since Ansible keeps hosts synchronized only if their includes are the same.
- name: Run the steps of the phase {{ __slurm_phase }}
  ansible.builtin.include_tasks: steps/{{ __slurm_step.tasks }}.yml
  loop: "{{ __slurm_decided.names }}"
  loop_control:
    loop_var: __slurm_step_name
