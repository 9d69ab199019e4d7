---
# In check mode the role slurm has written nothing, so budgets are judged by the file that it would write.
__accounting_planned_conf: "{{ __slurm_plan.files['slurm.conf'] | default('') if ansible_check_mode else '' }}"
