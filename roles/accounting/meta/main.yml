---
galaxy_info:
  author: The hpcops.cluster maintainers
  description: Slurm's accounts, users, QOS and budgets
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
