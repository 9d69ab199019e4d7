class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  bin_dir:
    description: The folder that holds the commands, where they are not on E(PATH).
    type: path
  timeout:
    description: Seconds after which a command that has not ended is stopped and the task fails.
    type: int
    default: 60
"""
