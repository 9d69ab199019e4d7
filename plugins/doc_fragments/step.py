class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  request: {description: The step's function and its arguments as JSON., type: str, required: true}
notes:
  - Only the collection's engine calls this module. It is not part of the public interface.
"""
