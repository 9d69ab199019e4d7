---
# A head node seldom may read AWS's prices, so another host looks them up.
- name: Find the prices of the fleet
  when: __accounting_task.needs_fleet_prices
  block:
    - name: Read ParallelCluster's files
      ansible.builtin.slurp:
        src: "{{ item }}"
      loop:
        - "{{ __accounting_task.options.fleet_config | default('') }}"
        - "{{ __accounting_task.options.fleet_config | default('') | dirname }}/parallelcluster_clustermgtd.conf"
      register: __accounting_files
      failed_when: false

    - name: List the instance types
      ansible.builtin.set_fact:
        __accounting_lookup: >-
          {{ __accounting_task.options.fleet_config | hpcops.cluster._accounting_fleet(
               __accounting_task.options.prices | default({}), __accounting_task.options.region | default(none),
               *__accounting_files.results) }}

    - name: Look up their prices
      hpcops.cluster.ec2_price_info:
        instance_types: "{{ __accounting_lookup.instance_types }}"
        region: "{{ __accounting_lookup.region }}"
        endpoint_url: "{{ __accounting_task.options.endpoint_url | default(omit) }}"
      delegate_to: "{{ __accounting_plan.price_host }}"
      become: false
      register: __accounting_ec2
      when: __accounting_lookup.instance_types is truthy

- name: Set each budget's limit
  hpcops.cluster.slurm_budget:
    budgets: "{{ __accounting_task.budgets }}"
    padding: "{{ __accounting_task.options.padding }}"
    allow: "{{ __accounting_task.options.allow }}"
    unit: "{{ __accounting_task.options.unit | default(omit) }}"
    rates: "{{ __accounting_task.options.rates | default(omit) }}"
    fleet_config: "{{ __accounting_task.options.fleet_config | default(omit) }}"
    prices: "{{ __accounting_ec2.prices | default({}) | combine(__accounting_task.options.prices | default({})) }}"
    planned_conf: "{{ __accounting_planned_conf | default(omit, true) }}"
  register: __accounting_budgets
