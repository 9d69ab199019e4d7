---
import_dir: imported
import_accounts: true
import_overwrite: false
