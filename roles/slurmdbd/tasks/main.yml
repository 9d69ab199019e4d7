---
- name: Configure slurmdbd and its database
  hpcops.cluster._step:
    name: slurmdbd
