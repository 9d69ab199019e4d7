---
# ansible-playbook -i INVENTORY hpcops.cluster.budget -e budget_account=physics -e budget_amount=5000
# Optional: budget_padding, budget_allow, and budget_state=absent to remove the budget.
- name: Set one account's budget
  hosts: slurm_controller[0]
  gather_facts: false
  strategy: linear
  become: true
  tasks:
    - name: Set the budget
      ansible.builtin.import_role:
        name: hpcops.cluster.accounting
        tasks_from: budget
      vars:
        accounting_budget:
          account: "{{ budget_account | default(none) }}"
          amount: "{{ budget_amount | default(none) }}"
          padding: "{{ budget_padding | default(none) }}"
          state: "{{ budget_state | default(none) }}"
          allow: "{{ budget_allow | default(none) }}"
