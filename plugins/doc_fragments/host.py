class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  host:
    description: What the inventory says of the host, from its survey.
    type: dict
    required: true
    suboptions:
      name: {description: Its name in Slurm., type: str, required: true}
      roles: {description: What it does in the cluster., type: list, elements: str, required: true}
      config_dir: {description: The folder of Slurm's files., type: path, required: true}
      bin_dir: {description: The folder of Slurm's commands., type: path}
      timeout: {description: Seconds to wait for a command or a daemon., type: int, required: true}
      configless: {description: Whether slurmd fetches its files., type: bool, required: true}
      adopt: {description: Replace files that the role did not write., type: bool, required: true}
      manage_packages: {description: Whether the role installs packages., type: bool, required: true}
      manage_services: {description: Whether the role manages services., type: bool, required: true}
      rest_address: {description: Where its slurmrestd listens., type: str, default: ""}
      jwt_keys: {description: The paths at which its daemons read the JWT key., type: list, elements: str, default: []}
      is_retired: {description: Whether it is in C(slurm_retired)., type: bool, default: false}
"""
