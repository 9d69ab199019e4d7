---
# A node that is off or broken does not fail the run: the role slurm falls back on its last known hardware.
- name: Discover the hardware
  hpcops.cluster.hardware_facts:
    bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
    timeout: "{{ slurm_timeout | default(omit, true) }}"
    option_names: {bin_dir: slurm_bin_dir, timeout: slurm_timeout}
  register: __hardware_found
  failed_when: false
  ignore_unreachable: true
  when: "'slurm_compute' in group_names and not slurm_hardware | default(none)"

- name: Read the nodes that Cray or Moab knows
  ansible.builtin.include_tasks:
    file: "{{ item.file }}"
    apply:
      any_errors_fatal: true
  loop: "{{ __hardware_sources | selectattr('host', '==', [inventory_hostname]) }}"
  loop_control:
    label: "{{ item.file }}"
