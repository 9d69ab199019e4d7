---
galaxy_info:
  author: The hpcops.cluster maintainers
  description: Check with short jobs that Slurm allocates and records GPUs correctly.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
