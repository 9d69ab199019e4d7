---
- name: Take Slurm's nodes from Moab
  when: moab_import_nodes | default(__hardware_moab_is_only_source) | bool
  vars:
    # A site that has Slurm nodes of its own lists its Moab server for the report alone.
    __hardware_moab_is_only_source: >-
      {{ groups.get('slurm_controller', []) | length > 0
         and not (groups.get('slurm_compute') or groups.get('cray_admin')
                  or hostvars[groups.slurm_controller[0]].slurm_nodes | default([])) }}
  block:
    - name: Read Moab's nodes
      hpcops.cluster.moab_idlenodes:
        nodes_src: "{{ moab_nodes_src | default(omit, true) }}"
        reservations_src: "{{ moab_reservations_src | default(omit, true) }}"
        bin_dir: "{{ moab_bin_dir | default(omit, true) }}"
        timeout: "{{ moab_timeout | default(omit, true) }}"
        option_names: {bin_dir: moab_bin_dir, timeout: moab_timeout}
        retries: "{{ moab_retries | default(omit) }}"
        fold: true
      register: __hardware_moab

    - name: Report Moab's nodes that are left out
      ansible.builtin.debug:
        var: __hardware_moab.left_out
      when: __hardware_moab.left_out | length > 0

    - name: Keep Moab's nodes for the configuration
      ansible.builtin.set_fact:
        __hardware_inventory:
          nodes: "{{ __hardware_moab.hardware }}"
          partitions: "{{ __hardware_moab.partitions }}"
