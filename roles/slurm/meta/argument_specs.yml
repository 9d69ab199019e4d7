---
argument_specs:
  main:
    short_description: Install Slurm, and change its configuration safely
    description:
      - Run it in one play over C(slurm_controller), C(slurm_database), C(slurm_compute), C(slurm_login), C(slurm_rest) and
        C(slurm_retired), after the role C(hpcops.cluster.hardware). To retire nodes, follow it with its tasks C(retire).
      - The first controller is the primary, and its variables describe the cluster.
    author: The hpcops.cluster maintainers
    options:
      slurm_cluster_name:
        description: The cluster's name, and the only variable that a first run needs.
        type: str
      slurm_node_name:
        description: The host's name in Slurm. The default is the short inventory name.
        type: str
      slurm_node_addr:
        description: The address at which Slurm reaches the host, where its name does not resolve.
        type: str
      slurm_version:
        description: The release to configure for if Slurm is not installed, and to install if several are available.
        type: raw
      slurm_config:
        description: Keys of slurm.conf that override the defaults. Null removes a key.
        type: dict
      slurm_cgroup_config:
        description: Keys of cgroup.conf that override the defaults. Null removes a key.
        type: dict
      slurm_nodes:
        description:
          - Entries of C(name), which is a hostlist, and Slurm's keys.
          - An entry with CPUs or a socket layout defines the complete node. Other entries extend the node's hardware.
        type: list
        elements: dict
      slurm_partitions:
        description: Entries of C(name), Slurm's keys, and inventory C(groups). The default is one partition of all nodes.
        type: list
        elements: dict
      slurm_gres_config:
        description: Lines of gres.conf, which replace the derived ones for the same node and GRES name.
        type: list
        elements: dict
      slurm_files:
        description:
          - Entries of C(name), which is in I(slurm_config_dir) or an absolute path, and one of C(src), C(template) and C(content).
          - Each may have C(mode), C(owner), C(group), C(hosts), C(secret) and C(on_change).
        type: raw
      slurm_prolog:
        description: Scripts on the control node, which each node runs in this order before a job.
        type: list
        elements: str
      slurm_epilog:
        description: Scripts on the control node, which each node runs in this order after a job.
        type: list
        elements: str
      slurm_job_submit_lua:
        description: The submit filter on the control node.
        type: str
      slurm_switch:
        description: For a node, its path in the switch hierarchy, such as C(core/leaf3).
        type: raw
      slurm_block:
        description: For a node, its block. This needs Slurm 23.11 or later.
        type: str
      slurm_block_sizes:
        description: BlockSizes of topology.conf.
        type: raw
      slurm_private_tmp:
        description: The folder on the nodes under which each job gets its own /tmp.
        type: path
      slurm_restrict_ssh:
        description: For a node, let only the users who have a job there log in.
        type: bool
      slurm_ssh_users:
        description: The users, and the C(%groups), that may always log in, beside root and Ansible's user.
        type: list
        elements: str
      slurm_rest_address:
        description: For a host of C(slurm_rest), the address or port on which slurmrestd listens. The default is C(127.0.0.1:6820).
        type: raw
      slurm_health_check:
        description: True, or a mapping of C(interval), C(timeout), C(mounts), C(min_free_mb), C(commands) and C(groups).
        type: raw
      slurm_use_defaults:
        description: False leaves out every default and derived setting, and the default partition. The default is true.
        type: bool
      slurm_memory_reserve_mb:
        description: What RealMemory leaves to the system. The default is 5%, and at most 16 GiB.
        type: int
      slurm_gpu_type_names:
        description: Your name for each discovered GPU type.
        type: dict
      slurm_enforce_limits:
        description: Enforce accounts, limits, QOS and budgets, and start only the jobs that fit them. It must be set if limits are declared.
        type: bool
      slurm_configless:
        description: Let slurmd fetch its files from the controller.
        type: bool
      slurm_adopt:
        description: Replace files that this role did not write, and keep a copy.
        type: bool
        default: false
      slurm_allow:
        description: The safety checks to override. Each error message gives the name to list here.
        type: list
        elements: raw
      slurm_retire_timeout:
        description: Seconds to wait for the jobs of the nodes in C(slurm_retired), before leaving them to a later run. The default is 600.
        type: int
      slurm_other_variables:
        description: Names or patterns of the C(slurm_) variables that are meant for other roles, and must not be reported as typos.
        type: list
        elements: str
      slurm_munge_key:
        description: The path of the munge key on the control node; it may be vaulted. The default is the primary's key.
        type: path
      slurm_uid:
        description: The id of the user C(slurm). The default is the one in use, or else 64030.
        type: int
      slurm_manage_packages:
        description: Install what is missing. An installed Slurm is never upgraded.
        type: bool
        default: true
      slurm_manage_services:
        description: Start the daemons, and reload or restart them when their files change.
        type: bool
        default: true
      slurm_repository:
        description: A repository of Slurm's packages, for apt or dnf. The EL family needs one.
        type: dict
        options:
          name: {description: The repository's id., type: str, required: true}
          baseurl: {description: Its address; leave it out for one that the host already has., type: str}
          gpgkey: {description: The address of its signing key., type: str}
          gpgcheck: {description: Check the packages' signatures., type: bool, default: true}
          suite: {description: Its suite for apt. The default is a flat repository., type: str}
          components: {description: The suite's components. The default is C(main)., type: list, elements: str}
      slurm_package_names:
        description:
          - The package for each of C(scontrol), C(slurmctld), C(slurmd), C(slurmdbd), C(slurmrestd), C(auth_jwt),
            C(munged), C(logrotate), C(mysqld_safe) and C(dbus), where it is not the usual one.
        type: dict
      slurm_config_dir:
        description: Where the files go.
        type: path
        default: /etc/slurm
      slurm_bin_dir:
        description:
          - The folder of Slurm's commands, if they are not on E(PATH). The daemons are in the C(sbin) folder beside it.
          - If these two folders hold any of Slurm's programs, no Slurm program is taken from E(PATH).
        type: path
      slurm_timeout:
        description: Seconds to wait for a command, for a daemon to answer, and for the nodes to register.
        type: int
        default: 120
