---
- name: Check name resolution and connections to the controllers
  hpcops.cluster._slurm_network_info:
    host: "{{ __slurm_survey.host }}"
    slurm_conf: "{{ lookup('ansible.builtin.file', __slurm_plan.folder ~ '/slurm_conf.json') | string }}"
    may_be_off: "{{ __slurm_step.options.may_be_off }}"
  register: __slurm_network
  when: inventory_hostname in __slurm_step.hosts

- name: Check name resolution and connections to the database and the new nodes
  hpcops.cluster._slurm_network_info:
    host: "{{ __slurm_primary_survey.host }}"
    slurm_conf: "{{ lookup('ansible.builtin.file', __slurm_plan.folder ~ '/slurm_conf.json') | string }}"
    may_be_off: "{{ __slurm_step.options.may_be_off }}"
    nodes: "{{ __slurm_step.options.nodes }}"
  register: __slurm_primary_network
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false
