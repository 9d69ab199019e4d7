---
- name: Create the accounts and QOS that the new configuration relies on
  hpcops.cluster._step:
    name: early_accounts
