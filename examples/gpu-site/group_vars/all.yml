---
slurm_cluster_name: ai

slurm_config:
  Include: scheduling.conf
  Licenses: "ansys:8"

slurm_partitions:
  - {name: gpu, groups: [gpu_nodes], Default: true, MaxTime: "7-00:00:00", DefaultTime: "01:00:00"}

slurm_prolog: [prolog/scratch.sh, prolog/cache.sh]
slurm_epilog: [epilog/scratch.sh]
slurm_job_submit_lua: job_submit.lua
slurm_private_tmp: /local/tmp

slurm_health_check:
  interval: 120
  mounts: [/projects]
  min_free_mb: {/: 1000}
  commands: [systemctl is-active munge]

slurm_files:
  - {name: scheduling.conf, src: scheduling.conf}
  - {name: plugstack.conf, content: "optional /usr/lib/slurm/spank_pyxis.so\n"}
  - {name: /etc/profile.d/cluster.sh, template: cluster.sh.j2, hosts: [gpu_nodes, slurm_login]}
  - name: /etc/enroot/.credentials
    content: "machine registry.example.org login cluster password {{ registry_token | default('unset') }}\n"
    hosts: [gpu_nodes]
    secret: true

slurm_reservations:
  - {name: updates, nodes: ALL, start: "2035-03-06T08:00", duration: "04:00:00", users: root, flags: [MAINT]}

slurm_rates: {currency: EUR, cpu_hour: 0.02, gpu_hour: 2.50}
slurm_accounts:
  - {name: vision, users: [user1]}
  - {name: language, users: [user2]}
