class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  bin_dir:
    description:
      - The folder that holds the commands, where they are not on E(PATH).
      - If this folder or the C(sbin) beside it holds any of Slurm's programs, no Slurm program is taken from E(PATH).
    type: path
  timeout:
    description: The timeout for each command, in seconds. When it expires, the command is stopped and the task fails.
    type: int
    default: 60
  option_names:
    description:
      - For use by roles and playbooks. Maps each option to the variable that sets the option.
      - A message that says to change O(timeout), O(bin_dir) or another limit then names the variable.
    type: dict
    default: {}
    version_added: 0.2.0
"""
