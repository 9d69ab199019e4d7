---
slurm_bin_dir: /opt/slurm/bin
slurm_budget_fleet_config: /etc/parallelcluster/slurm_plugin/fleet-config.json

# Without an account, a budget is for pcdefault, in which ParallelCluster puts its users.
slurm_budgets:
  - amount: 1000 USD

# Spot and capacity blocks are priced as on-demand, unless their queue and compute resource have a price here.
# slurm_budget_prices:
#   training/p5: 31.46
