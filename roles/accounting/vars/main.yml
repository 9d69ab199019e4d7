---
# In check mode the role slurm has written nothing, so the running controller says nothing of the outcome.
__accounting_previews: "{{ ansible_check_mode and __slurm_plan.folder is defined }}"
