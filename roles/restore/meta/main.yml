---
galaxy_info:
  author: The hpcops.cluster maintainers
  description: Restore a Slurm cluster from a backup.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
