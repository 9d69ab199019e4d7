class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  host:
    description: The host's inventory settings, as returned by the survey.
    type: dict
    required: true
    suboptions:
      name: {description: The host's name in Slurm., type: str, required: true}
      roles: {description: The host's roles in the cluster., type: list, elements: str, required: true}
      config_dir: {description: The folder of Slurm's files., type: path, required: true}
      bin_dir: {description: The folder of Slurm's commands., type: path}
      timeout: {description: Seconds to wait for a command or a daemon., type: int, required: true}
      configless: {description: Whether slurmd fetches its files., type: bool, required: true}
      adopt: {description: Replace files that the role did not write., type: bool, required: true}
      manage_packages: {description: Whether the role installs packages., type: bool, required: true}
      manage_services: {description: Whether the role manages services., type: bool, required: true}
      rest_address: {description: The address on which slurmrestd listens., type: str, default: ""}
      jwt_keys: {description: The paths at which the daemons read the JWT key., type: list, elements: str, default: []}
      is_retired: {description: Whether the host is in C(slurm_retired)., type: bool, default: false}
"""
