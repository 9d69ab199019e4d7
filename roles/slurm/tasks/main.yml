---
# A host that is off is named at the end. The tasks that need the primary controller turn ignore_unreachable off.
- name: Survey the hosts and plan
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

    - name: Report what has failed, and the hosts that were not reached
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
      # A review that has failed may be the second, after one that took the lock.
      when: __slurm_review.result.has_lock | default(__slurm_plan.prepares_hosts)
