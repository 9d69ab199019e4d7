---
# These host patterns avoid Ansible's warning about each group that the inventory does not define.
# The tags are set on the plays, so that every task inherits them, even through dynamic includes.
- name: Read the node hardware from Cray or Moab
  hosts: "{{ ['cray_admin', 'moab_server'] | select('in', groups) | list or ['!all'] }}"
  gather_facts: false
  strategy: linear
  become: &become "{{ slurm_manage_packages | default(true) | bool or slurm_manage_services | default(true) | bool }}"
  tags: config
  roles:
    - hpcops.cluster.hardware

- name: Configure Slurm
  hosts: [slurm_controller, "~slurm_(controller|database|compute|login|rest|retired)$"]
  gather_facts: false
  strategy: linear
  become: *become
  tags: config
  tasks:
    - name: Configure Slurm
      ansible.builtin.import_role:
        name: hpcops.cluster.slurm
        # The role checks each variable as it reads it, which saves a task on every host.
        rolespec_validate: false
      vars: &configuring
        # Discover hardware during the survey, so that an up-to-date node needs only one round trip.
        __slurm_discover: true
        __slurm_skips_accounts: >-
          {{ 'accounts' in ansible_skip_tags
             or ('config' in ansible_run_tags and not ansible_run_tags | intersect(['accounts', 'all', 'tagged'])) }}

- name: Apply accounts and budgets
  hosts: slurm_controller[0]
  gather_facts: false
  strategy: linear
  become: *become
  tags: accounts
  tasks:
    - name: Check the accounts and budgets when the configuration was skipped
      ansible.builtin.include_role:
        name: hpcops.cluster.slurm
        tasks_from: accounts_alone
      when: __slurm_plan is not defined and slurm_manage_services | default(true) | bool

    - name: Apply accounts and budgets while holding the cluster's lock
      when: slurm_manage_services | default(true) | bool
      vars:
        __slurm_has_accounts: >-
          {{ (slurm_accounts | default([]) or slurm_qos | default([]) or slurm_budgets | default([])
              or slurm_reservations | default([]) or '.hpcops-reservations.json' in __slurm_primary_survey.survey.files)
             is truthy }}
      block:
        - name: Take the cluster's lock
          hpcops.cluster._operation:
            name: accounts
            step: begin
            # The time limit of the task that sets the accounts.
            extra_lease: "{{ [slurm_timeout | default(0) | int, 600] | max }}"
          when: __slurm_has_accounts | bool

        - name: Apply accounts and budgets
          ansible.builtin.include_role:
            name: hpcops.cluster.accounting
      always:
        - name: Release the cluster's lock
          hpcops.cluster._operation:
            name: accounts
            step: end
          when: __slurm_has_accounts | bool

- name: Retire the nodes that had to be drained first
  hosts: >-
    {{ ['slurm_controller', '~slurm_(controller|database|compute|login|rest|retired)$']
       if groups.get('slurm_retired') else ['!all'] }}
  gather_facts: false
  strategy: linear
  become: *become
  tags: config
  tasks:
    - name: Drain the retired nodes, wait for their jobs, and remove the nodes
      ansible.builtin.import_role:
        name: hpcops.cluster.slurm
        tasks_from: retire
        rolespec_validate: false
      vars: *configuring
