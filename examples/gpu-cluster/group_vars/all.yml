---
slurm_cluster_name: research
slurm_enforce_limits: true

slurm_config:
  StateSaveLocation: /shared/slurm/state  # mounted on both controllers
  PriorityWeightFairshare: 10000
  # A budget needs usage that does not decay, and a time at which it starts again.
  PriorityDecayHalfLife: "0"
  PriorityUsageResetPeriod: QUARTERLY

slurm_nodes:
  - {name: "gpu[01-08]", Weight: 10}  # CPU jobs go to the other nodes first

slurm_partitions:
  - {name: batch, groups: [cpu_nodes], Default: true, MaxTime: "7-00:00:00"}
  - {name: gpu, groups: [gpu_nodes], MaxTime: "48:00:00", QOS: gpu}

slurm_rates:
  currency: USD
  cpu_hour: 0.02
  gpu_types: {h100: 2.50}

slurm_qos:
  - {name: gpu}

slurm_accounts:
  - {name: physics, budget: 5000, users: [user1, user2]}
  - {name: biology, budget: 2000, users: [user3]}
