---
# In check mode the role slurm has written nothing, so budgets are judged by the file that it would write.
__accounting_planned_conf: >-
  {{ __slurm_plan.plan.files | default([]) | selectattr('name', '==', 'slurm.conf') | map(attribute='text') | join
     if ansible_check_mode else '' }}
