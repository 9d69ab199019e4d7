---
__hardware_sources:
  - {file: cray.yml, host: "{{ groups.get('cray_admin', [])[:1] }}"}
  - {file: moab.yml, host: "{{ groups.get('moab_server', [])[:1] }}"}
