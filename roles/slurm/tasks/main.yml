---
# Unreachable hosts are reported at the end. Tasks that need the primary controller disable ignore_unreachable.
- name: Survey the hosts and plan the change
  ansible.builtin.import_tasks: plan.yml
  ignore_unreachable: true

- name: Change the cluster
  block:
    - name: Carry out the plan
      ansible.builtin.include_tasks:
        file: phase.yml
        apply:
          ignore_unreachable: true
      loop: "{{ __slurm_plan.scope.phases if inventory_hostname in __slurm_plan.scope.hosts else [] }}"
      loop_control:
        loop_var: __slurm_phase

    - name: Report failures and unreachable hosts
      hpcops.cluster._slurm_steps:
        phase: end
      run_once: true
  always:
    - name: Release the cluster's lock
      hpcops.cluster._operation:
        name: site
        step: end
      delegate_to: "{{ __slurm_primary }}"
      run_once: true
      # If the second review fails, it returns no result, but the first review may have taken the lock.
      when: __slurm_review.result.has_lock | default(__slurm_plan.prepares_hosts)
