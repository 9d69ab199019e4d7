---
# The inventory folder to write into. A relative path is relative to Ansible's working directory.
import_dir: imported
# Also import accounts, users and QOS, if the cluster has slurmdbd.
import_accounts: true
# Also import slurmdbd.conf, so that site.yml manages slurmdbd and MariaDB. This needs root.
import_slurmdbd: false
# Replace a file that was edited, or that no import wrote, and keep a copy beside it.
import_overwrite: false

# Shared with the other roles, and without a default here:
# slurm_config_dir: /opt/slurm/etc    # where slurm.conf is, if not in /etc/slurm
# slurm_bin_dir: /opt/slurm/bin       # where Slurm's commands are, if not on PATH
# slurm_node_name: gpu01              # a host's name in Slurm, if not its short name
