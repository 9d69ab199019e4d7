---
argument_specs:
  main:
    short_description: Write inventory variables from an existing cluster's configuration
    version_added: 0.1.0
    author: The hpcops.cluster maintainers
    description:
      - Runs on the Slurm controller and changes nothing there. The files are written on the control node.
      - C(playbooks/import.yml) also imports the other hosts' files and the scripts that those hosts run.
    options:
      import_dir:
        description: The inventory folder to write into. A relative path is relative to Ansible's working directory.
        type: str
        default: imported
      import_accounts:
        description: Whether to import accounts, users and QOS too, where the cluster has slurmdbd.
        type: bool
        default: true
      import_slurmdbd:
        description: Whether to import C(slurmdbd.conf), so that C(site.yml) manages it and MariaDB. This needs root.
        type: bool
        default: false
      import_overwrite:
        description: Whether to replace a file that was edited, or that no import wrote. A copy is kept beside it.
        type: bool
        default: false
      slurm_config_dir:
        description: The folder that holds C(slurm.conf), where it is not C(/etc/slurm).
        type: path
      slurm_bin_dir:
        description: The folder that holds Slurm's commands, where they are not on E(PATH).
        type: path
      slurm_node_name:
        description: A host's name in Slurm. The default is the short inventory name.
        type: raw
