class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  repository:
    description: The variable C(slurm_repository).
    type: dict
    suboptions:
      name: {description: Its id., type: str, required: true}
      baseurl: {description: Its address., type: str, default: ""}
      gpgkey: {description: The address of its signing key., type: str, default: ""}
      gpgcheck: {description: Check signatures., type: bool, default: true}
      suite: {description: Its suite for apt., type: str, default: ""}
      components: {description: Its components for apt., type: list, elements: str, default: []}
"""
