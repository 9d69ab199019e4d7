---
- name: Read the Cray's inventory
  hpcops.cluster.cray_inventory:
    partition: "{{ cray_partition | default(omit, true) }}"
    xthwinv_src: "{{ cray_xthwinv_src | default(omit, true) }}"
    xtcli_src: "{{ cray_xtcli_src | default(omit, true) }}"
    hsm_hardware_src: "{{ cray_hsm_hardware_src | default(omit, true) }}"
    hsm_components_src: "{{ cray_hsm_components_src | default(omit, true) }}"
    bin_dir: "{{ cray_bin_dir | default(omit, true) }}"
    timeout: "{{ cray_timeout | default(omit, true) }}"
    option_names: {bin_dir: cray_bin_dir, timeout: cray_timeout}
    fold: true
  register: __hardware_cray

- name: Report the Cray's nodes that are left out
  ansible.builtin.debug:
    msg:
      nodes: "{{ __hardware_cray.left_out | map(attribute='name') | list | hpcops.cluster.hostlist_fold }}"
      reasons: "{{ __hardware_cray.left_out | map(attribute='reason') | unique | list }}"
  when: __hardware_cray.left_out | length > 0

- name: Refuse a Cray without compute nodes
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }} lists no usable compute node, so nothing was changed. The reasons are above."
  when: __hardware_cray.nodes | length == 0

- name: Keep the Cray's nodes for the configuration
  ansible.builtin.set_fact:
    __hardware_inventory:
      nodes: "{{ __hardware_cray.nodes }}"
      profile: "{{ 'cray_xc' if __hardware_cray.system == 'xc' else '' }}"
