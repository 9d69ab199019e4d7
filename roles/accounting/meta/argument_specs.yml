---
argument_specs:
  main:
    short_description: Apply Slurm's accounts, users, QOS, budgets and reservations
    description:
      - Run it on one host that has Slurm's commands, as root. The role does nothing if nothing is declared.
    options:
      slurm_accounts:
        description:
          - The same as the option C(accounts) of M(hpcops.cluster.slurm_accounts).
          - An account may also have a C(budget), which is an amount such as C(5000 USD), a mapping of the options of
            M(hpcops.cluster.slurm_budget), or C(absent). Its C(cost_centre) appears in the report's bill.
        type: list
        elements: raw
      slurm_qos:
        description: The same as the option C(qos) of M(hpcops.cluster.slurm_accounts).
        type: list
        elements: raw
      slurm_accounts_purge:
        description: Remove the entries that O(slurm_accounts) and O(slurm_qos) do not declare. An empty list purges nothing.
        type: bool
        default: false
      slurm_budgets:
        description: More budgets, each a mapping of the options of M(hpcops.cluster.slurm_budget).
        type: list
        elements: dict
      slurm_rates:
        description: The price list.
        type: dict
      slurm_budget_padding:
        description: The share of each amount that jobs may spend.
        type: raw
        default: 0.9
      slurm_budget_allow:
        description: The safety checks of M(hpcops.cluster.slurm_budget) to override.
        type: list
        elements: str
      slurm_budget_unit:
        description: What one billing unit costs for an hour.
        type: raw
        default: "0.00001"
      slurm_budget_weights:
        description: Whether site.yml writes billing weights from the rates. By default it does if a budget is declared.
        type: bool
      slurm_budget_fleet_config:
        description: The path of AWS ParallelCluster's C(fleet-config.json), to take prices from in place of the rates.
        type: str
      slurm_budget_prices:
        description: Hourly prices to use instead of the AWS prices, by instance type or by C(queue/compute-resource).
        type: dict
      slurm_budget_region:
        description: The region to look prices up for, if not the cluster's own.
        type: str
      slurm_budget_price_host:
        description: The host that looks prices up. It needs boto3 and C(pricing:GetProducts).
        type: str
        default: localhost
      slurm_budget_endpoint_url:
        description: Another address for the AWS Price List service.
        type: str
      slurm_reservations:
        description:
          - Reservations, each a mapping of the options of M(hpcops.cluster.slurm_reservation). They need no slurmdbd.
          - An entry may also have C(node_groups), the groups of the inventory whose nodes it reserves.
          - A reservation that this list created is deleted when its entry is removed.
        type: list
        elements: dict
      slurm_config_dir:
        description: The folder of Slurm's files, which has the record of the reservations; C(/etc/slurm) by default.
        type: str
      slurm_bin_dir: &bin_dir
        description: The folder of Slurm's commands, where they are not on PATH.
        type: str

  before_config:
    short_description: Create the accounts and QOS that a new slurm.conf relies on
    description:
      - Needs slurmdbd but not slurmctld. It takes the variables of C(main), removes nothing and sets no budget.
    options:
      slurm_cluster_name:
        description: The cluster, which is added to the database if it is missing.
        type: str
        required: true
      slurm_bin_dir: *bin_dir

  budget:
    short_description: Set one account's budget
    description:
      - Takes its prices from the variables of C(main), and leaves accounts and the other budgets alone.
    options:
      accounting_budget:
        description: The options of M(hpcops.cluster.slurm_budget) for this budget.
        type: dict
        required: true
      slurm_bin_dir: *bin_dir

  export:
    short_description: Read the existing accounts, users and QOS
    description:
      - Sets the fact C(accounting_exported), with C(slurm_accounts) and C(slurm_qos). Both are empty without slurmdbd.
    options:
      slurm_cluster_name:
        description: The cluster. By default the controller is asked.
        type: str
      slurm_bin_dir: *bin_dir
