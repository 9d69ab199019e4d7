---
# One run serves the whole play, unless each host has a run of its own and is its own controller.
__operation_is_shared: "{{ not __operation_per_host | default(false) }}"
__operation_run:
  name: "{{ __operation_name }}"
  is_shared: "{{ __operation_is_shared | bool }}"
  options: "{{ __operation_options | default({}) }}"
  controller: >-
    {{ __operation_controller | default(groups['slurm_controller'] | default([]) | first | default(''))
       if __operation_is_shared | bool else inventory_hostname }}
