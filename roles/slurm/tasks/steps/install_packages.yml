---
- name: Install the missing packages without starting their daemons
  hpcops.cluster._slurm_packages:
    host: "{{ __slurm_survey.host }}"
    family: "{{ __slurm_own.family }}"
    commands: "{{ __slurm_own.commands }}"
    packages: "{{ __slurm_own.packages }}"
    repository: "{{ slurm_repository | default(omit, true) }}"
  when: inventory_hostname in __slurm_step.hosts
