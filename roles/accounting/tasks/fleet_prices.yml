---
# A head node rarely has permission to read AWS prices, so another host looks them up.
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

- name: Look up the prices of the instance types
  hpcops.cluster.ec2_price_info:
    instance_types: "{{ __accounting_lookup.instance_types }}"
    region: "{{ __accounting_lookup.region }}"
    endpoint_url: "{{ __accounting_task.options.endpoint_url | default(omit) }}"
  delegate_to: "{{ __accounting_task.price_host }}"
  become: false
  register: __accounting_ec2
  when: __accounting_lookup.instance_types is truthy

- name: Store the instance prices
  ansible.builtin.set_fact:
    __accounting_prices: >-
      {{ __accounting_prices | default({})
         | combine({__accounting_position | default(0) | string: __accounting_ec2.prices | default({})}) }}
