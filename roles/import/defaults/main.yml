---
import_dir: imported
import_accounts: true
import_slurmdbd: false
import_overwrite: false
