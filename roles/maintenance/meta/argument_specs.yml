---
argument_specs:
  main:
    short_description: Update Slurm's compute nodes a few at a time, without killing a job
    version_added: 0.1.0
    author: The hpcops.cluster maintainers
    description:
      - Drains nodes, idle ones first, waits for their jobs, runs the site's tasks, reboots, checks health and resumes.
      - Apply it to the compute nodes, with C(become), the linear strategy and no C(serial).
    options:
      maintenance_name:
        description: The name of this update, such as V(kernel-6.12). Nodes already updated under this name are skipped.
        type: str
        required: true
      maintenance_tasks:
        description:
          - A file of tasks to run on each drained node.
          - A relative path is looked for beside the inventory, and then in the current folder.
        type: str
        default: ""
      maintenance_reboot:
        description: Reboot each node after the tasks. Otherwise slurmd is restarted.
        type: bool
        default: false
      maintenance_check_command:
        description: A shell command that must succeed on the node. Its last line of output explains a failure.
        type: str
        default: ""
      maintenance_max_nodes:
        description:
          - The maximum number of nodes out of service at once, including failed nodes.
          - A number, or a share of the play's hosts such as V(10%).
        type: raw
        default: 1
      maintenance_max_failures:
        description: The run stops when more nodes than this have failed.
        type: int
        default: 0
      maintenance_wait_timeout:
        description: Seconds to wait for a node's jobs. The node is then resumed and left for a later run.
        type: int
        default: 604800
      maintenance_reboot_timeout:
        description: Seconds to wait for a node to come back from its reboot.
        type: int
        default: 1800
      maintenance_check_timeout:
        description: Seconds to wait for slurmd to register, and again for O(maintenance_check_command).
        type: int
        default: 300
      maintenance_controller:
        description: The host that runs Slurm's commands and keeps the progress. The default is the primary controller.
        type: str
      maintenance_state_dir:
        description: The folder for the progress files on that host.
        type: str
        default: /var/lib/hpcops/maintenance
      slurm_node_name: {description: The host's name in Slurm. The default is the short inventory name., type: raw}
      slurm_hardware: {description: If set then the node's hardware is compared with its state before the update., type: raw}
      slurm_config_dir: {description: The controller's folder of the last known hardware., type: raw}
      slurm_bin_dir: {description: The folder of Slurm's commands where they are not on E(PATH)., type: raw}
      slurm_timeout: {description: Seconds to wait for each Slurm command. The default is 60., type: raw}
