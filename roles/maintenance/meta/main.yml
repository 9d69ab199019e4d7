---
galaxy_info:
  author: The hpcops.cluster maintainers
  description: Update Slurm's compute nodes a few at a time, without killing a job.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
