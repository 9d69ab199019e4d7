---
- name: Configure the cluster
  # The pattern and the filter avoid Ansible's warning about each group that the inventory does not define.
  hosts: >-
    {{ ['slurm_controller[0]'] if __site_skips_config | bool else
       ['slurm_controller', '~slurm_(controller|database|compute|login|rest|retired)$']
       + ['cray_admin', 'moab_server'] | select('in', groups) | map('regex_replace', '$', '[0]') | list }}
  gather_facts: false
  strategy: linear
  become: "{{ slurm_manage_packages | default(true) | bool or slurm_manage_services | default(true) | bool }}"
  vars:
    __site_tags: >-
      {{ (['config', 'accounts'] if ansible_run_tags | intersect(['all', 'tagged']) else ansible_run_tags)
         | difference(ansible_skip_tags) }}
    __site_skips_config: "{{ 'config' not in __site_tags }}"
  tasks:
    # All four are one run of the engine, so that a part with nothing to do prints nothing.
    - name: Discover the hardware, configure Slurm, apply the accounts and budgets, and retire hosts
      ansible.builtin.import_role:
        name: hpcops.cluster.slurm
        # The role checks each variable as it reads it, which saves a task on every host.
        rolespec_validate: false
      tags: ["{{ ['config', 'accounts'] | reject('in', ansible_skip_tags) | list or 'never' }}"]
      vars:
        __slurm_operation: "{{ 'accounts' if __site_skips_config | bool else 'site' }}"
        __slurm_options: {is_playbook: true, skips_accounts: "{{ 'accounts' not in __site_tags }}"}
