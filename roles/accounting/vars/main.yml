---
# In check mode the slurm role writes nothing, so the running controller does not reflect the new configuration.
__accounting_previews: "{{ ansible_check_mode and __slurm_plan.folder is defined }}"
