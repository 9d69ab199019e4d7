---
# A site's policy: the ending of an account's name decides which nodes it may use.
moab_pools:
  default_features: [flux]
  marks:
    - name: fluxm
    - name: fluxg
    - name: fluxod
      partitions: [fluxod]
    - name: foe
      partitions: [fluxoe]
  accounts:
    - name: "*_flux"
    - name: "*_fluxm"
      marks: [fluxm]
    - name: "*_fluxg"
      marks: [fluxg]
    - name: "*_fluxod"
      marks: [fluxod]
    # Nodes that a group owns have its name as a feature: smith_fluxoe needs smith.
    - name: "*_fluxoe"
      marks: [foe]
      features: ["*"]
