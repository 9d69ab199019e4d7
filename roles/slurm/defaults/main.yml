---
# A variable that is commented out has no default, and the value is an example. meta/argument_specs.yml has the types.

# Cluster-wide settings, read from the primary controller's variables.
# slurm_cluster_name: lab
# slurm_config: {KillWait: 60}
# slurm_cgroup_config: {ConstrainSwapSpace: false}
# slurm_gres_config: [{AutoDetect: nvml}]
# slurm_nodes: [{name: "gpu[01-08]", Weight: 10}]
# slurm_partitions: [{name: gpu, groups: [gpus], MaxTime: "48:00:00"}]
# slurm_files: [{name: plugstack.conf, src: plugstack.conf, hosts: [slurm_compute]}]
# slurm_prolog: [prolog/scratch.sh, prolog/gpus.sh]
# slurm_epilog: [epilog/clean.sh]
# slurm_job_submit_lua: job_submit.lua
# slurm_block_sizes: [18, 36]
# slurm_private_tmp: /local/slurm
# slurm_health_check: {mounts: [/home], min_free_mb: {/local: 10000}}
# slurm_use_defaults: false
# slurm_memory_reserve_mb: 4096
# slurm_gpu_type_names: {h100_80gb_hbm3: h100}
# slurm_enforce_limits: true
# slurm_configless: true
# slurm_version: "24.11"
# slurm_uid: 64030
# slurm_munge_key: files/munge.key
# slurm_other_variables: [slurm_user, "slurm_exporter_*"]

# For one run.
slurm_adopt: false
# slurm_retire_timeout: 0
# slurm_allow: ["remove_partition:old"]

# For each host.
slurm_config_dir: /etc/slurm
slurm_manage_packages: true
slurm_manage_services: true
slurm_timeout: 120
# slurm_bin_dir: /opt/slurm/bin
# slurm_node_name: n1
# slurm_node_addr: 10.0.0.11
# slurm_switch: core/leaf3
# slurm_block: rack1
# slurm_restrict_ssh: true
# slurm_ssh_users: [monitor, "%admins"]
# slurm_rest_address: "10.0.0.5:6820"
# slurm_repository: {name: slurm, baseurl: "https://repo.example.org/slurm", gpgkey: "https://repo.example.org/key"}
# slurm_package_names: {slurmd: slurm-slurmd}
