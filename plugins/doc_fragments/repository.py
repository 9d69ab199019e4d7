class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  repository:
    description: The variable C(slurm_repository).
    type: dict
    suboptions:
      name: {description: The repository's id., type: str, required: true}
      baseurl: {description: The repository's URL., type: str, default: ""}
      gpgkey: {description: The URL of the signing key., type: str, default: ""}
      gpgcheck: {description: Check signatures., type: bool, default: true}
      suite: {description: The suite for apt., type: str, default: ""}
      components: {description: The components for apt., type: list, elements: str, default: []}
"""
