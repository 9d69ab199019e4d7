---
- name: Write the files
  hpcops.cluster._slurm_files:
    host: "{{ __slurm_survey.host }}"
    files: "{{ __slurm_plan.plan.files }}"
  when: inventory_hostname in __slurm_step.hosts
