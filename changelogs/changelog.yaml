---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release.
    release_date: "2026-12-25"
  0.2.0:
    changes:
      release_summary: site.yml runs on Slurm 25.11 and 26.05, from SchedMD's packages or a prefix.
      major_changes:
        - A change is rehearsed on a copy of the saved state, and refused if it loses a job, drain or reservation.
          The refusal prints a slurm_allow entry for that one change.
        - A change is undone if any daemon that it reached fails on it, or a host cannot write its files.
        - A second site.yml on a cluster is refused while the first one writes.
        - A slurm_ variable that is one letter from an unset one of ours is refused, and other unknown ones get a warning.
          slurm_other_variables lists those that are meant.
        - >-
          ConstrainSwapSpace is on by default, so that a job cannot outgrow its memory into swap. A node is refused while
          a job there lives on swap, or if its kernel does not count swap. To keep the old behaviour, set
          ConstrainSwapSpace to false in slurm_cgroup_config.
        - >-
          RawUsage=0 no longer starts a budget again. To start from zero, set the budget to absent, set RawUsage=0, and set
          the budget again. The first run rewrites each budget's note in a new form.
        - A purge keeps an account that has GrpTRESMins for cpu or billing. Give it the state absent to remove it.
        - Shards and MPS are charged, so a cluster that has them gets more AccountingStorageTRES and, under a budget, new weights.
        - site.yml holds Slurm's packages, so that only upgrade.yml changes their version.
        - slurm_repository applies to apt too. In a cluster with both kinds of system, set it for each group.
        - >-
          The partitions of an MI300 share one GPU type, such as mi300x_cpx. Use that name in slurm_rates, or keep yours
          with slurm_gpu_type_names.
        - >-
          report.yml also counts the period before, and reads the jobs' steps on every cluster, which asks more of slurmdbd.
          To spare it, set slurm_usage_store, or report_previous and report_steps to false.
        - The page, JSON and CSV have every job. report_max_jobs now limits only the facts and report.txt.
      minor_changes:
        - pending_jobs says why each job waits, with the limit that holds it. Jobs that can never start are a finding.
        - The report has utilization, waits, efficiency, fair share, reservations, licences and suspended jobs.
        - The page has one search, kept in its address, and links to its sections. Money tables have their period and total.
        - slurm_files manages any file, with the trial, rehearsal and rollback of slurm.conf.
        - slurm_prolog, slurm_epilog, slurm_job_submit_lua, slurm_switch, slurm_block and slurm_private_tmp write their files.
        - slurm_restrict_ssh lets only the users who have a job on a node log in to it.
        - slurm_health_check installs a health check that drains and resumes nodes, and the report lists its drains.
        - slurm_reservations and the module slurm_reservation manage reservations.
        - Hosts in slurm_rest run slurmrestd with JWT.
        - Hosts in slurm_retired are drained, waited for, taken out, and left with no daemon or key.
        - site.yml has the tags config and accounts.
        - import.yml brings over the site's scripts, submit filter, topology and other files. It names secrets, and copies none.
        - A change is refused if it takes a licence from a pending job, or turns a private /tmp on under a running one.
        - backup.yml, restore.yml and upgrade.yml, with AWX templates. The report shows the last backup's age, and lost usage counters.
        - site.yml and the report say when a cluster has mixed releases.
        - slurm_rates.changes gives prices dates, for usage and budgets, and slurm_usage_store keeps each day's usage.
        - close.yml freezes a month's bill. report_accounts limits a report to a branch, and report_statements writes statements.
        - chargeback.csv has the columns adjustment and notes, and slurm_budget_info returns notes.
        - The summary gives old and new values, --diff shows a file once, and a file that was edited by hand is kept.
        - Nodes check new programs, and the files of topology and job container plugins, before anything is written.
        - slurm_timeout also limits the commands of the other playbooks, and report_usage_timeout those of usage and budgets.
        - Messages name the playbook's variable, through the option option_names, and name become where root is missing.
        - SchedMD's slurm-smd packages are installed where apt offers them, and slurm_version picks among releases.
        - A Slurm under a prefix gets systemd units, and its commands on users' PATH.
        - A Slurm before 22.05, or one that cannot work with the controller's, is refused before anything is installed.
        - Nodes get dbus, and a node whose cgroups slurmd cannot use is refused by name.
        - The next run finishes an interrupted installation, with apt or dnf.
        - awx/load.py finds the API of AAP 2.5, and names an unusable credential before it writes.
        - ec2_price_info asks the Price List of each AWS partition, and says which credentials GovCloud's prices need.
        - slurm_accounts refuses a QOS flag, limit or preempt mode that the installed Slurm would not apply.
        - An unchanged site.yml runs one module on a node that is already right.
        - Templates in the role slurm lay out its files. Each role has a README, and shows its variables in its defaults.
        - A rewritten file keeps its owner, mode, ACL and SELinux label. Each host gets a list of checksums, .hpcops-files.json.
        - The change journal has a version, and only its owner can read it.
        - The action group hpcops.cluster.slurm lets module_defaults set bin_dir once.
        - site.yml judges accounts and budgets before its first write, by the planned slurm.conf, and --check does the same.
        - In check mode, slurm_budget can go by a planned slurm.conf, given as planned_conf.
        - Accounts, users, limits and QOS that are only in the database are listed as drift.
        - An amount may have thousands separators, a decimal comma, a currency sign, k or M.
        - maintain.yml has no limit on its rounds, and prints a line every few minutes while it waits for jobs.
        - No private part of Ansible is patched. Planning for 10,000 declared hosts takes 2.5 seconds longer for it.
      bugfixes:
        - The page sorts time limits and dates by value, prints its headings, fits a phone, and keeps paths whole.
        - A budget that is hidden or damaged stays in the report, with its warning. An outage is a critical finding.
        - A change is refused while the state cannot be saved, or a running slurmd has lost a device file.
        - Before Slurm 23.11, moving the controller's port or address is refused while jobs run.
        - A partition that was closed by hand stays closed when site.yml starts a stopped slurmctld.
        - A write error during a restart of all daemons no longer leaves the controller down.
        - A slurmd on the primary, and the daemons of hosts that share their files, no longer miss a change.
        - Secret settings stay out of -v and of the hosts' system logs.
        - A slurm.conf that would break a budget in the database is refused, also where the inventory lacks the budget.
        - A description of several lines is kept whole, and no longer hides a budget.
        - A number that YAML cuts at its comma, in an account or a budget, is refused.
        - A sacct export is read where both a job's name and its command may hold the delimiter.
        - Files that slurmctld starts with are imported and adopted unchanged, and what we dislike in them is a warning.
        - A binary munge key gives no deprecation warning, and one that is too short is refused before the first write.
        - A drain adds its reason to an earlier one of ours, and a resume or a rolling update lifts only its own.
        - On Slurm 22.05, a configless node whose GPUs change no longer keeps the old ones in slurmctld.
        - A host that goes off while its files are written is named at the end.
        - The trial slurmctld starts on 25.11 and 26.05, reads a protected acct_gather.conf and runs no PowerAction.
        - The installed Slurm judges plugins, so job_container/tmpfs, AutoDetect=full and others are no longer refused.
        - A slurmd that was stopped during a reconfigure no longer keeps its unit from starting.
        - A change of CommunicationParameters or TLSType restarts the daemons.
        - Removed settings are named from the release that removed them, and a Cray XC on 23.11 gets other_cons_tres.
        - slurmd's options go into the file that its unit reads, and the site's own options there stay.
        - MariaDB before 10.4.3 gets its socket login loaded.
        - Under AutoDetect, Slurm drops no GPU for its Cores.
        - Our own drains are recognised on Slurm 25.05 and later.
        - In a federation, only this cluster's jobs count.
        - On Slurm 26.05, usage says when PrivateData may hide jobs.
        - Overlapping, cut and emptied exports are billed right or refused, and texts in them may hold any number of pipes.
        - Runaway jobs are not billed, and a price that matches nothing is named.
        - A budget keeps its figures when its account's description is replaced, or a sub-account moves.
        - awx/load.py gives the Chargeback schedule the answer that AWX requires.
    release_date: "2026-12-29"
  0.3.0:
    changes:
      release_summary: The playbooks agree on what may run beside what, and the demo works beside an installed Slurm.
      major_changes:
        - >-
          Every playbook that writes checks for running and unfinished operations, by the tables in docs/changes.md.
          hpcops.cluster.budget holds the cluster's lock, and a rolling update or a run that resumes nodes waits for site.yml.
        - >-
          Every playbook that writes ends with a summary of what changed, what was left and what to do next, and prints no task
          for a step with nothing to do. upgrade.yml has a play for each stage.
        - >-
          A rehearsal includes the accounts, QOS, limits and budgets, and Slurm's scheduler. site.yml --check shows how new
          weights, shares or priorities reorder the queue, and a warning names each setting made with scontrol that a change undoes.
        - >-
          restore.yml rehearses the result, loads the dump before it stops a daemon, and keeps drains and closed partitions.
          restore_abandon gives up an unfinished restore. A restore onto a spare host with another name is an isolated drill.
        - >-
          Bills are compared with Slurm's own sums. Prices can be for memory or billing units, with factors for a QOS or an account,
          and free states. There are manual adjustments, cost centres, and a list of the jobs behind each statement.
        - A budget with from or until is a grant, which works while fair share decays. budget_amount=+500 tops a budget up.
      breaking_changes:
        - The report's files follow the umask. If a web server or node_exporter can no longer read them, set report_mode to "0644".
        - >-
          A report with statements removes those of earlier runs from its folder, and one with report_accounts removes other
          reports' files. Give each month and each branch its own report_dir.
        - >-
          close.yml refuses a month that differs from Slurm's own sums, or cannot be compared with them. Remove the cause
          that it names, or add unexplained to close_allow.
        - The usage store keeps a job whose record shrinks or vanishes. Name corrected jobs in report_accept_corrections.
        - >-
          The usage store has format version 2, and budget notes can have version 3. Older ones open unchanged, but earlier
          releases cannot read the new ones, so upgrade every control node together.
        - A budget is refused while OverTimeLimit is UNLIMITED. Set it to 0, or add overtime to slurm_budget_allow.
        - >-
          A budget's spending follows the bill, also under a UsageFactor and for usage from before its weights. To make a QOS
          cheaper, give it the same factor in slurm_rates.qos.
        - >-
          An amount that YAML may have changed, such as 5.000 or 5.0, is refused. Write 5000 or 5. So is a value after -e
          that Ansible has cut at a space. Quote it twice, as in -e 'reason="bad fan"'.
        - >-
          restore.yml writes to a database on another host only if slurmdbd_config names it. If site.yml does not manage your
          slurmdbd.conf, add StorageHost and StorageLoc to slurmdbd_config. The restore also needs room for a second set of tables.
        - After a restore, jobs that may have run since the backup are held. Release them with scontrol release, or cancel them.
        - A QOS that is declared absent stays while other clusters share the database. Remove it with sacctmgr.
        - In an execution environment, a backup_dir on the environment's own disk is refused. Mount the folder, or set backup_host.
        - >-
          site.yml, the role accounting and hpcops.cluster.budget refuse a change that would end a running job, purge a reservation,
          or keep a pending job from ever starting. Correct the jobs, or give the slurm_allow entry that the refusal prints.
        - >-
          site.yml refuses to change a setting that nodes read, such as cgroup.conf or PrologFlags, under running jobs, unless
          it is proven safe. Drain the nodes first, or give the slurm_allow entry that the refusal prints.
        - >-
          site.yml refuses a git checkout of the inventory that is older than the one applied last. Undo a change with git
          revert, or add older_inventory to slurm_allow.
        - >-
          Each partition gets the DefMemPerCPU that fits its own nodes, so jobs without --mem may get more memory. To keep
          one value for the cluster, set DefMemPerCPU in slurm_config.
        - >-
          Declared shares and priorities get priority weights, which reorders the queue. Run site.yml --check to see how. To keep
          the old order, set PriorityWeightFairshare, PriorityWeightAssoc, PriorityWeightQOS and PriorityWeightPartition to 0.
        - Declared limits are refused while slurm_enforce_limits is unset. Set it to true, or to false to enforce nothing as before.
        - >-
          A budget is refused while a partition has neither DefaultTime nor MaxTime, because a job without --time would never
          start. Give the partition a DefaultTime; UNLIMITED keeps the old behaviour.
        - site.yml refuses a node on which the health check cannot run. Install Python and scontrol there.
        - >-
          site.yml refuses to start slurmctld without a state on a cluster that was configured before, or on a state that lacks
          a job which a node runs. If site.yml wrote only the files so far and slurmctld has never run, give the
          slurm_allow entry that the refusal prints, once.
        - >-
          site.yml refuses a controller that the running hosts do not know, a host that runs a daemon of another cluster, another
          host for slurmdbd, and turning accounting off. docs/installing.md says how to move the controller and the database.
        - >-
          A primary controller that cannot be reached is counted as failed and not as unreachable, so ansible-playbook exits
          with 2 and not with 4. Change any script that tells the two apart.
        - >-
          site.yml, restore.yml and upgrade.yml refuse an inventory with the controllers of several clusters. Give each
          cluster an inventory of its own, and keep the combined one for report.yml.
        - >-
          A variable that is one letter from slurm_files, slurm_prolog or another of the site's files is refused like any
          other typo. Correct the name, or list it in slurm_other_variables.
        - The module cray_inventory no longer returns skipped. Read left_out, which has the same list.
        - The module slurm_budget no longer has the option planned_conf. Use site.yml --check to check budgets against a plan.
        - >-
          If slurm_bin_dir or the sbin folder beside it holds any of Slurm's programs, no Slurm program is taken from PATH,
          so two installations are never mixed. If your daemons are in another folder, link them into that sbin folder.
      minor_changes:
        - report.yml is faster on a cluster with slurmdbd, and ends with its findings and the files that it wrote.
        - The role accounting holds the cluster's lock also when it runs alone.
        - Where only files are managed, site.yml checks one node for all nodes of its kind.
        - Messages and task names are in plainer language, and --diff leaves out the health check's source.
      bugfixes:
        - Loading an older dump of the database no longer erases usage from the store, or refunds closed months.
        - A closing finds corrections in every earlier closed month, also after a change of currency.
        - Jobs that were resized on Slurm 22.05, have no Eligible time, or have a line break in their account are counted once.
        - An export with a runaway job, or with a job that waits over the period's end, is billed correctly.
        - A store gets the host's real time zone where /etc/localtime is a copy, and is refused for a cluster with another name.
        - The departments add up to the total, and an account with unpriced usage is marked in its row.
        - The facts count a GPU as allocated while jobs hold its shards.
        - Statements are published as one archive, and not with a task for each file.
        - A backup is refused during an unfinished upgrade, and restoring an earlier backup leaves that upgrade's progress out.
        - A backup and a restore no longer use a retired database host.
        - import.yml writes node ranges such as n[01-100] and names of digits correctly, and lists a controller that is a node once.
        - The users of a reservation are also checked when AccountingStorageEnforce is written as 1 or 2.
        - site.yml refuses to repair a broken slurm.conf with files that drop jobs from the saved state.
        - site.yml refuses a change that needs a daemon which still runs on a host that Ansible cannot reach.
        - A rollback resumes the nodes that Slurm drained because of the change. A job's own requeue causes no rollback.
        - A drained node without jobs that has lost a GPU no longer blocks other changes.
        - A node that was removed while drained comes back drained, and a node that is resumed during a change stays in service.
        - A change is rolled back if slurmctld or sacct no longer reaches slurmdbd. A rollback includes the files of a killed run.
        - site.yml checks AuthAltTypes, the JWT key and the folders of logs, which a trial slurmctld omits.
        - site.yml --check agrees with the real run on a missing ArchiveDir, GPU device or auth/slurm key, and with slurmctld stopped.
        - On Slurm 23.11.0 to 23.11.4, a closed partition stays closed during a reconfigure.
        - restore.yml keeps the database's present address and password, and refuses files that would lose jobs.
        - A backup prunes no backup of another cluster with the same name, none that is more complete, and not the last before an upgrade.
        - A backup holds scrontabs, links and ACLs, and works with StoragePassScript, a socket as StorageHost, and MySQL with GTIDs.
        - upgrade.yml keeps the site's files and folder owners, tests the packages first, and checks other clusters on its slurmdbd.
        - slurmctld no longer discards accounting records during a long conversion, and an upgrade can go back with root_squash.
        - The trial of a change works with a private TMPDIR.
        - A restore keeps the site's triggers and views, and the accounting records of jobs that have run since the backup.
        - The rollback of an upgrade never discards the records of another cluster on the same slurmdbd.
        - site.yml refuses to start a stopped slurmctld that would lose the jobs of a partition that was made with scontrol.
        - The message for a full disk names the file.
        - import.yml names a node that is off and goes on. It used to stop without writing the inventory.
        - close.yml --check refuses a store that the real run could not write.
        - A backup that is refused no longer installs a database client first.
        - The cluster's lock is renewed during a long step on the controller, and no other user can block it.
        - The playbooks ignore ANSIBLE_STRATEGY, which made site.yml fail.
        - import.yml and site.yml recognize enable_configless in any letter case.
        - Before ansible-core 2.19, report.yml and close.yml accept an unquoted date in slurm_rates.changes.
        - With ansible-core 2.22, report.json no longer has the stray key ansible_parsed.
        - make demo no longer uses the Slurm or munge of the machine that it runs on.
        - A trial slurmctld or slurmd that gives no answer in time is reported as a timeout, not as a faulty configuration.
    release_date: "2027-01-02"
