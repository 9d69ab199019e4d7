---
galaxy_info:
  author: The hpcops.cluster maintainers
  description: Run the steps of an operation (internal)
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
