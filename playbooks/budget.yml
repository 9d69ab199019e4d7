---
# ansible-playbook -i INVENTORY hpcops.cluster.budget -e budget_account=physics -e budget_amount=5000
# budget_amount=+500 adds to the present amount.
# Optional: budget_from, budget_until, budget_padding, budget_allow, and budget_state=absent to remove the budget.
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
          from: "{{ budget_from | default('') | string }}"
          until: "{{ budget_until | default('') | string }}" # noqa: jinja[spacing]
          padding: "{{ budget_padding | default(none) }}"
          state: "{{ budget_state | default(none) }}"
          allow: "{{ budget_allow | default(none) }}"
