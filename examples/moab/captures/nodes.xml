<!-- Constructed for this example: not the output of a real system. -->
<Data>
<node NODEID="GLOBAL" NODESTATE="Idle" RCMEM="0" RCPROC="0"></node>
<node FEATURES="flux,ib" JOBLIST="9001" NODEID="nyx1" NODESTATE="Busy" PARTITION="flux" RCMEM="128000" RCPROC="24" RSVLIST="9001"></node>
<node FEATURES="flux,ib" NODEID="nyx2" NODESTATE="Idle" PARTITION="flux" RCMEM="128000" RCPROC="24"></node>
<node FEATURES="flux,ib" NODEID="nyx3" NODESTATE="Idle" PARTITION="flux" RCMEM="128000" RCPROC="24" RSVLIST="repair.7"></node>
<node FEATURES="flux,ib" NODEID="nyx4" NODESTATE="Idle" PARTITION="flux" RCMEM="128000" RCPROC="24" RSVLIST="debug.0.3"></node>
<node FEATURES="flux,ib" NODEID="nyx5" NODESTATE="Idle" PARTITION="flux" RCMEM="128000" RCPROC="24" RSVLIST="course.2"></node>
<node FEATURES="flux,ib" NODEID="nyx6" NODESTATE="Down" PARTITION="flux" RCMEM="128000" RCPROC="24"></node>
<node FEATURES="flux,ib" JOBLIST="9002[4]" NODEID="nyx7" NODESTATE="Running" PARTITION="flux" RCMEM="128000" RCPROC="24" RSVLIST="9002[4]"></node>
<node FEATURES="flux" NODEID="nyx10" NODESTATE="Idle" PARTITION="flux" RCMEM="128000" RCPROC="24"></node>
<node FEATURES="flux,fluxm" NODEID="nyx20" NODESTATE="Idle" PARTITION="flux" RCMEM="1024000" RCPROC="40"></node>
<node FEATURES="flux,fluxg" NODEID="nyx30" NODESTATE="Idle" PARTITION="flux" RCMEM="64000" RCPROC="16"></node>
<node FEATURES="flux,fluxod" NODEID="nyx40" NODESTATE="Idle" PARTITION="flux" RCMEM="128000" RCPROC="24"></node>
<node FEATURES="flux" NODEID="nyx41" NODESTATE="Idle" PARTITION="fluxod" RCMEM="128000" RCPROC="24"></node>
<node FEATURES="flux,foe,smith" NODEID="nyx50" NODESTATE="Idle" PARTITION="flux" RCMEM="128000" RCPROC="24"></node>
<node FEATURES="flux,smith" NODEID="nyx51" NODESTATE="Idle" PARTITION="fluxoe" RCMEM="128000" RCPROC="24"></node>
<node FEATURES="flux,jones" NODEID="nyx52" NODESTATE="Idle" PARTITION="fluxoe" RCMEM="128000" RCPROC="24"></node>
<node FEATURES="flux,fluxm,fluxg" NODEID="nyx60" NODESTATE="Idle" PARTITION="flux" RCMEM="1024000" RCPROC="40"></node>
</Data>
