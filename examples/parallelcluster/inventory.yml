---
slurm_controller:
  hosts:
    head:
      # `pcluster describe-cluster` shows the head node's address.
      ansible_host: head.example.org
      ansible_user: ec2-user
