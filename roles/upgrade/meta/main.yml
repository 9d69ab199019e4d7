---
galaxy_info:
  author: The hpcops.cluster maintainers
  description: Upgrade Slurm on a cluster that is running jobs.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
