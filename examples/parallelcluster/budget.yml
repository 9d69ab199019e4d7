---
# ansible-playbook -i examples/parallelcluster/inventory.yml examples/parallelcluster/budget.yml
# The control node needs boto3, and AWS credentials with pricing:GetProducts.
- name: Hold an AWS ParallelCluster to a budget
  hosts: slurm_controller[0]
  gather_facts: false
  become: true
  tasks:
    - name: Set the budgets
      block:
        - name: Apply the role
          ansible.builtin.import_role:
            name: hpcops.cluster.accounting
      rescue:
        # ParallelCluster rewrites slurm.conf, so settings go in its own configuration.
        - name: Show the settings that the cluster lacks
          ansible.builtin.debug:
            msg:
              - >-
                Add these to CustomSlurmSettings, run `pcluster update-cluster`, and run this again.
                What follows a PartitionName goes in the CustomSlurmSettings of that queue.
              - "{{ ansible_failed_result.settings }}"
          when: ansible_failed_result.settings | default([]) is truthy

        - name: Stop
          ansible.builtin.fail:
            msg: "{{ ansible_failed_result.msg }}"

    - name: Read the budgets
      hpcops.cluster.slurm_budget_info:
        bin_dir: "{{ slurm_bin_dir }}"
      register: money

    - name: Show what is left
      ansible.builtin.debug:
        msg: "{{ item.account }} has {{ item.remaining }} of {{ item.amount }} {{ item.currency }} left to spend."
      loop: "{{ money.budgets }}"
      loop_control:
        label: "{{ item.account }}"
