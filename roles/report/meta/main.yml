---
galaxy_info:
  author: The hpcops.cluster maintainers
  description: Report the state, usage and cost of Slurm clusters, and Moab's idle nodes.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
