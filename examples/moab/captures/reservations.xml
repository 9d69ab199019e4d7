<!-- Constructed for this example: not the output of a real system. -->
<Data>
<rsv AllocNodeList="nyx1" Name="9001" endtime="2140000000" flags="ISACTIVE" starttime="1700000000"><ACL name="physics_flux" type="ACCT"></ACL></rsv>
<rsv AllocNodeList="nyx7" Name="9002[4]" endtime="2140000000" flags="ISACTIVE" starttime="1700000000"></rsv>
<rsv AllocNodeList="nyx3" Name="repair.7" endtime="2140000000" flags="ISACTIVE" starttime="1700000000"></rsv>
<rsv AllocNodeList="nyx4" Name="debug.0.3" SubType="StandingReservation" endtime="2140000000" flags="STANDINGRSV,ISACTIVE" starttime="1700000000"><ACL name="debug" type="CLASS"></ACL></rsv>
<rsv AllocNodeList="nyx5" Name="course.2" endtime="2140000000" flags="ISACTIVE" starttime="1700000000"><ACL name="course_flux" type="ACCT"></ACL></rsv>
</Data>
