---
galaxy_info:
  author: The hpcops.cluster maintainers
  description: Find out each node's hardware
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
