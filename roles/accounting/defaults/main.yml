---
# slurm_accounts:
#   - name: physics
#     users: [alice, bob]
#     budget: 5000 USD
# slurm_qos:
#   - {name: short, max_wall: "04:00:00"}

# Remove the entries that slurm_accounts and slurm_qos do not declare. An empty list purges nothing.
slurm_accounts_purge: false # noqa: var-naming[no-role-prefix]

# slurm_rates: {currency: USD, cpu_hour: 0.05, gpu_types: {a100: 2}}
# slurm_budgets:  # for accounts that are created outside this role
#   - {account: chemistry, amount: 2000 USD}

# The share of each amount that jobs may spend.
slurm_budget_padding: 0.9 # noqa: var-naming[no-role-prefix]
# What one billing unit costs for an hour.
slurm_budget_unit: "0.00001" # noqa: var-naming[no-role-prefix]
# slurm_budget_allow: [decay]  # safety checks to turn into warnings
# slurm_budget_weights: true  # if unset, site.yml writes billing weights only if a budget is declared

# On AWS ParallelCluster, in place of slurm_rates:
# slurm_budget_fleet_config: /etc/parallelcluster/slurm_plugin/fleet-config.json
# slurm_budget_prices: {c5.xlarge: 0.17}
# slurm_budget_region: eu-west-1
# slurm_budget_endpoint_url: https://api.pricing.eu-central-1.amazonaws.com
slurm_budget_price_host: localhost # noqa: var-naming[no-role-prefix]

# slurm_reservations:
#   - {name: cooling, nodes: ALL, start: "2031-03-01T08:00", duration: "10:00:00", users: root, flags: [MAINT]}
# slurm_config_dir: /etc/slurm  # holds the record of the reservations that this role created

# slurm_cluster_name: lab  # for the entry points before_config and export
# accounting_budget: {account: physics, amount: 6000}  # for the entry point budget
# slurm_bin_dir: /opt/slurm/bin  # where Slurm's commands are not on PATH
