---
galaxy_info:
  author: The hpcops.cluster maintainers
  description: Install Slurm, and change its configuration safely
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
