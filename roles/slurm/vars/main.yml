---
__slurm_primary: "{{ groups['slurm_controller'][0] }}"
# For the files in tasks/steps: the current step, and this host's options for that step.
__slurm_step: "{{ __slurm_decided.steps[__slurm_step_name] }}"
__slurm_own: "{{ __slurm_step.hosts.get(inventory_hostname, {}) }}"
# Where the control node keeps this host's files.
__slurm_own_files: "{{ __slurm_plan.folder }}/{{ inventory_hostname | checksum }}.json"
