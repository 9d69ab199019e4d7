---
# A host that is off is named at the end. The tasks that need the primary controller turn ignore_unreachable off.
- name: Survey the hosts and plan
  ansible.builtin.import_tasks: plan.yml
  ignore_unreachable: true

- name: Configure Slurm
  ignore_unreachable: true
  module_defaults:
    hpcops.cluster._slurm_host:
      config_dir: "{{ slurm_config_dir }}"
      bin_dir: "{{ slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ slurm_timeout }}"
      manage_packages: "{{ slurm_manage_packages }}"
      manage_services: "{{ slurm_manage_services }}"
      roles: "{{ __slurm_roles }}"
      name: "{{ slurm_node_name | default(inventory_hostname_short, true) }}"
      adopt: "{{ slurm_adopt | bool or __slurm_cluster.slurm_adopt | bool }}"
      configless: "{{ __slurm_plan.configless }}"
    hpcops.cluster._slurm_controller:
      config_dir: "{{ __slurm_cluster.slurm_config_dir }}"
      bin_dir: "{{ __slurm_cluster.slurm_bin_dir | default(omit, true) }}"
      timeout: "{{ __slurm_cluster.slurm_timeout }}"
      manage_services: "{{ __slurm_cluster.slurm_manage_services }}"
      plan: "{{ __slurm_plan }}"
    hpcops.cluster._slurm_service:
      timeout: "{{ slurm_timeout }}"
  block:
    - name: Prepare the hosts that are new
      ansible.builtin.include_tasks: prepare.yml
      when: inventory_hostname in __slurm_plan.unprepared

    - name: Check and write the configuration
      ansible.builtin.import_tasks: configure.yml

    - name: Bring the daemons in line with it
      ansible.builtin.include_tasks: activate.yml
      when:
        - __slurm_cluster.slurm_manage_services | bool
        - __slurm_stage.pending or __slurm_stage.action != 'nothing' or __slurm_preview.daemons | default({}) | length > 0

    - name: Check that the controller answers and the nodes have registered
      hpcops.cluster._slurm_controller:
        step: confirm
        absent: "{{ ansible_play_hosts_all | difference(ansible_play_hosts) }}"
        reconfigured: "{{ __slurm_stage.pending }}"
      delegate_to: "{{ __slurm_primary }}"
      run_once: true
      ignore_unreachable: false
      when: __slurm_cluster.slurm_manage_services | bool
