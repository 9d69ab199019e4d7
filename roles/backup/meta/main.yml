---
galaxy_info:
  author: The hpcops.cluster maintainers
  description: Back up a Slurm cluster while its jobs run.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
