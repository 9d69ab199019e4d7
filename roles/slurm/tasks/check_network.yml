---
- name: Find and reach the controllers
  hpcops.cluster._slurm_network_info:
    config_dir: "{{ slurm_config_dir }}"
    slurm_conf: "{{ __slurm_plan.files['slurm.conf'] }}"
    may_be_off: "{{ __slurm_plan.may_be_off }}"
  register: __slurm_outward

- name: Find and reach the database and the new nodes
  hpcops.cluster._slurm_network_info:
    config_dir: "{{ __slurm_cluster.slurm_config_dir }}"
    slurm_conf: "{{ __slurm_plan.files['slurm.conf'] }}"
    nodes: "{{ __slurm_plan.unprepared.values() | list }}"
    may_be_off: "{{ __slurm_plan.may_be_off }}"
  register: __slurm_inward
  delegate_to: "{{ __slurm_primary }}"
  run_once: true
  ignore_unreachable: false

- name: Refuse a network that Slurm cannot use
  ansible.builtin.fail:
    msg: "{{ __slurm_faults }}"
  run_once: true
  when: __slurm_faults | length > 0
  vars:
    __slurm_faults: >-
      {{ __slurm_plan.unprepared | hpcops.cluster._slurm_findings(
           hostvars, '__slurm_outward', 'problems', {__slurm_primary: __slurm_inward.problems}) }}
