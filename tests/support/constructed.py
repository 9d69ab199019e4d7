"""Constructed replies of Cray's and Moab's commands, in the formats that their clients and manuals describe.

None of this is a capture. Moab's node attributes and HSM's hardware records follow the public captures.
"""

from xml.sax.saxutils import quoteattr

RULE = "-" * 80


def cname(nid):
    return f"c{nid // 192 % 12}-{nid // 2304}c{nid // 64 % 3}s{nid // 4 % 16}n{nid % 4}"


def xc_node(nid, *, cores=36, sockets=2, threads=2, gb=64, accelerators=(), status="enabled"):
    """A <node> of `xthwinv -X`. Its nic is never its nid, and an empty slot has no numbers."""
    fields = {"cname": cname(nid), "nic": nid + 128, "nid": nid, "status": status}
    if status != "empty":
        fields |= {"cores": cores, "sockets": sockets, "hyper_threads": threads, "memory": f"<sizeGB>{gb}</sizeGB>"}
    if accelerators:
        fields["accelerator_list"] = "".join(f"<accelerator><type>{kind}</type></accelerator>" for kind in accelerators)
    children = "".join(f"          <{tag}>{value}</{tag}>\n" for tag, value in fields.items())
    return f"        <node>\n{children}        </node>\n"


def xthwinv(nodes):
    blades = (nodes[first : first + 4] for first in range(0, len(nodes), 4))
    modules = "".join(
        f"    <module>\n      <node_list>\n{''.join(b)}      </node_list>\n    </module>\n" for b in blades
    )
    return f'<?xml version="1.0"?>\n<inventory>\n  <module_list>\n{modules}  </module_list>\n</inventory>\n'


def xtcli(nids, service=(), states=None):
    lines = ["Network topology: class 2", "Network type: Aries"]
    lines += ["           Nodeid: Service  Core Arch|  Comp state      [Flags]", RULE]
    for nid in nids:
        state = (states or {}).get(nid, "ready")
        role, core = ("service", "SB08  X86") if nid in service else ("-", "BW36  X86")
        lines.append(f"{cname(nid):>17}: {role:>7}  {'' if state == 'empty' else core:>9}|{state:>12}      [noflags|]")
    return "\n".join([*lines, RULE, ""])


XC_KINDS = ({}, {"gb": 128}, {"cores": 12, "sockets": 1, "accelerators": ["GPU"]})


def large_xc(count):
    """The outputs of xthwinv and xtcli: nids 0 to 3 are service nodes, then XC_KINDS take turns by `nid % 3`."""
    nids = range(count + 4)
    return xthwinv([xc_node(nid, **XC_KINDS[nid % 3]) for nid in nids]), xtcli(nids, service=range(4))


def hsm_record(xname, kind, info):
    """`info` of None makes an empty location."""
    record = {"ID": xname, "Type": kind, "Status": "Empty" if info is None else "Populated"}
    return record if info is None else {**record, "PopulatedFRU": {"Type": kind, f"{kind}FRUInfo": info}}


def hsm_node(xname, *, sockets=2, cores=64, threads=128, dimms=(131072, 131072), accelerators=()):
    """A node's records in the flat list."""
    processor = {"ProcessorType": "CPU", "TotalCores": cores, "TotalThreads": threads}
    return [
        hsm_record(xname, "Node", {"Manufacturer": "HPE"}),
        *(hsm_record(f"{xname}p{n}", "Processor", processor) for n in range(sockets)),
        *(hsm_record(f"{xname}d{n}", "Memory", mib and {"CapacityMiB": mib}) for n, mib in enumerate(dimms)),
        *(hsm_record(f"{xname}a{n}", "NodeAccel", {"Model": model}) for n, model in enumerate(accelerators)),
    ]


def hsm_component(xname, nid, **changes):
    """A change to None leaves its key out."""
    record = {"ID": xname, "Type": "Node", "State": "Ready", "Flag": "OK", "Enabled": True, "Role": "Compute"}
    return {key: value for key, value in {**record, "NID": nid, **changes}.items() if value is not None}


def moab_node(name, state="Idle", **attributes):
    return _element("node", {"NODEID": name, "NODESTATE": state, "RCPROC": 24, "RCMEM": 128000, **attributes})


def moab_reservation(name, flags="ISACTIVE", accounts=(), children="", **attributes):
    acl = "".join(_element("ACL", {"name": account, "type": "ACCT"}) for account in accounts)
    return _element("rsv", {"Name": name, "flags": flags, **attributes}, acl + children)


def moab_reply(elements):
    return f"<Data>{''.join(elements)}</Data>\n"


def _element(tag, attributes, content=""):
    text = "".join(f" {key}={quoteattr(str(value))}" for key, value in sorted(attributes.items()) if value is not None)
    return f"<{tag}{text}>{content}</{tag}>"
