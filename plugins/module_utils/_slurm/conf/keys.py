"""How Slurm's manuals spell the keys of its files."""

# Only for display. A key that is missing here is read and written like any other.
_KEYS = """
    AccountingStorageBackupHost AccountingStorageEnforce AccountingStorageExternalHost AccountingStorageHost
    AccountingStorageLoc AccountingStorageParameters AccountingStoragePass AccountingStoragePort
    AccountingStorageTRES AccountingStorageType AccountingStorageUser AccountingStoreFlags AccountingStoreJobComment
    AcctGatherEnergyType AcctGatherFilesystemType AcctGatherInfinibandType AcctGatherInterconnectType
    AcctGatherNodeFreq AcctGatherProfileType AllocNodes AllowAccounts AllowedDevicesFile AllowedKmemSpace
    AllowedRAMSpace AllowedSwapSpace AllowGroups AllowNoDefAcct AllowQos AllowSpecResourcesUsage AllowUsers
    AllResourcesAbsolute Alternate ArchiveDir ArchiveEvents ArchiveJobs ArchiveResvs ArchiveScript ArchiveSteps
    ArchiveSuspend ArchiveTXN ArchiveUsage AuthAltParameters AuthAltTypes AuthInfo AuthType AutoDetect BackupAddr
    BackupController BatchStartTimeout BcastAddr BcastExclude BcastParameters Boards BurstBufferParameters
    BurstBufferType CertgenParameters CertgenType CertmgrParameters CertmgrType CgroupAutomount CgroupMountpoint
    CgroupPlugin CgroupReleaseAgentDir CliFilterParameters CliFilterPlugins ClusterName CommitDelay
    CommunicationParameters CompleteWait ConstrainCores ConstrainDevices ConstrainKmemSpace ConstrainRAMSpace
    ConstrainSwapSpace ControlAddr ControlMachine Cores CoreSpecCount CoreSpecPlugin CoresPerSocket Count CpuBind
    CpuFreqDef CpuFreqGovernors CPUs CpuSpecList CredType CryptoType DataParserParameters DbdAddr DbdBackupHost
    DbdHost DbdPort DebugFlags DebugLevel DebugLevelSyslog Default DefaultQOS DefaultTime DefCpuPerGPU DefMemPerCPU
    DefMemPerGPU DefMemPerNode DenyAccounts DenyGroups DenyQos DenyUsers DependencyParameters DisableCoordDBD
    DisableRootJobs DownNodes EioTimeout EnableControllers EnforcePartLimits Epilog EpilogMsgTime EpilogSlurmctld
    EpilogTimeout ExclusiveTopo ExclusiveUser ExtSensorsFreq ExtSensorsType FairShareDampeningFactor FastSchedule
    Feature Features FederationParameters File Files FirstJobId Flags FrontendAddr FrontendName GetEnvTimeout
    GpuFreqDef GraceTime Gres GresTypes GroupUpdateForce GroupUpdateTime HashPlugin HealthCheckInterval
    HealthCheckNodeState HealthCheckProgram HealthCheckTimeout Hidden HttpParserType IgnoreSystemd
    IgnoreSystemdOnFailure InactiveLimit InteractiveStepOptions JobAcctGatherFrequency JobAcctGatherParams
    JobAcctGatherType JobCompHost JobCompLoc JobCompParams JobCompPass JobCompPort JobCompType JobCompUser
    JobContainerType JobCredentialPrivateKey JobCredentialPublicCertificate JobFileAppend JobPurge JobRequeue
    JobSubmitPlugins KeepAliveTime KillOnBadExit KillWait LaunchParameters LaunchType LicenseParameters Licenses
    Link Links LLN LogFile LogTimeFormat MailDomain MailProg MaxArraySize MaxBatchRequeue MaxCPUsPerNode
    MaxCPUsPerSocket MaxDBDMsgs MaxJobCount MaxJobId MaxKmemPercent MaxMemPerCPU MaxMemPerNode MaxNodeCount MaxNodes
    MaxQueryTimeRange MaxRAMPercent MaxStepCount MaxSwapPercent MaxTasksPerNode MaxTime MCSParameters MCSPlugin
    MemoryLimitEnforcement MemoryLimitThreshold MemorySwappiness MemSpecLimit MessageTimeout MetricsAuthUsers
    MetricsParameters MetricsType MinJobAge MinKmemSpace MinNodes MinRAMSpace MpiDefault MpiParams MultipleFiles
    Name NamespaceType NodeAddr NodeFeaturesPlugins NodeHostname NodeName Nodes NodeSet OverSubscribe OverTimeLimit
    Parameters PartitionName PidFile PluginDir PlugStackConfig Port PowerDownOnIdle PowerParameters PowerPlugin
    PreemptExemptTime PreemptMode PreemptParameters PreemptType PrEpParameters PrEpPlugins Priority
    PriorityCalcPeriod PriorityDecayHalfLife PriorityFavorSmall PriorityFlags PriorityJobFactor PriorityMaxAge
    PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin PriorityTier PriorityType
    PriorityUsageResetPeriod PriorityWeightAge PriorityWeightAssoc PriorityWeightFairshare PriorityWeightJobSize
    PriorityWeightPartition PriorityWeightQOS PriorityWeightTRES PrivateData Procs ProctrackType Prolog
    PrologEpilogTimeout PrologFlags PrologSlurmctld PrologTimeout PropagatePrioProcess PropagateResourceLimits
    PropagateResourceLimitsExcept PurgeEventAfter PurgeEventMonths PurgeJobAfter PurgeJobMonths PurgeResvAfter
    PurgeStepAfter PurgeStepMonths PurgeSuspendAfter PurgeSuspendMonths PurgeTXNAfter PurgeTXNMonths PurgeUsageAfter
    PurgeUsageMonths QOS RealMemory Reason RebootProgram ReconfigFlags ReqResv RequeueExit RequeueExitHold
    RestrictedCoresPerGPU ResumeFailProgram ResumeProgram ResumeRate ResumeTimeout ResvEpilog ResvOverRun ResvProlog
    ReturnToService RootOnly RoutePlugin SallocDefaultCommand SbcastParameters SchedulerAuth SchedulerParameters
    SchedulerTimeSlice SchedulerType ScronParameters SelectType SelectTypeParameters Shared SignalChildrenProcesses
    SlurmctldAddr SlurmctldDebug SlurmctldHost SlurmctldLogFile SlurmctldParameters SlurmctldPidFile
    SlurmctldPlugstack SlurmctldPort SlurmctldPrimaryOffProg SlurmctldPrimaryOnProg SlurmctldSyslogDebug
    SlurmctldTimeout SlurmdDebug SlurmdLogFile SlurmdParameters SlurmdPidFile SlurmdPort SlurmdSpoolDir
    SlurmdSyslogDebug SlurmdTimeout SlurmdUser SlurmSchedLogFile SlurmSchedLogLevel SlurmUser Sockets
    SocketsPerBoard SrunEpilog SrunPortRange SrunProlog State StateSaveLocation StepPurge StorageBackupHost
    StorageHost StorageLoc StorageParameters StoragePass StoragePort StorageType StorageUser SuspendExcNodes
    SuspendExcParts SuspendExcStates SuspendProgram SuspendRate SuspendTime SuspendTimeout SwitchParameters
    SwitchType SystemdTimeout TaskEpilog TaskPlugin TaskPluginParam TaskProlog TCPTimeout ThreadsPerCore
    TLSParameters TLSType TmpDisk TmpFS Topology TopologyParam TopologyPlugin TrackSlurmctldDown TrackWCKey
    TreeWidth TRESBillingWeights TRESWeights Type UnkillableStepProgram UnkillableStepTimeout UrlParserType UsePAM
    VSizeFactor WaitTime Weight X11Parameters
"""
_SPELLINGS = {key.lower(): key for key in _KEYS.split()}


def spelt(key: str) -> str:
    return _SPELLINGS.get(key.lower(), key)
