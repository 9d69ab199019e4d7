"""cray_inventory and moab_idlenodes at 12,000 nodes, beside a playbook that only parses the same XML with lxml.

Each side is a whole ansible-playbook run of one task on localhost, reading saved replies, which are constructed.
The XC has three kinds of node that take turns. Of Moab's nodes, which have the attributes of a real capture,
one in ten is idle, and the others run a job on every four nodes, each job with its reservation.

Each module is measured with `fold: true`, as site.yml and report.yml call it, and with a record for every node,
where most of the time is Ansible's own handling of the returned values. The notes give the time at 1,200 nodes.
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.timing import Row, medians
from tests.support.constructed import large_xc, moab_node, moab_reply, moab_reservation
from tests.support.run import play, write_inventory

NODES = 12_000
RUNS = 5
PARSE = "import sys, lxml.etree; [lxml.etree.parse(path) for path in sys.argv[1:]]"
CLASSES = "[debug][long][short][special]"
UNREAD_ATTRIBUTES = {
    **dict.fromkeys(["AVLCLASS", "CFGCLASS"], CLASSES),
    **dict.fromkeys(["LASTUPDATETIME", "STATMODIFYTIME"], 1700000000),
    **dict.fromkeys(["MAXJOB", "MAXJOBPERUSER", "NODEINDEX", "PRIORITY", "PROCSPEED", "RAPROC", "RESCOUNT"], 0),
    **dict.fromkeys(["LOAD", "MAXLOAD", "SPEED"], "1.000000"),
    **dict.fromkeys(["OS", "OSLIST", "RMACCESSLIST"], "linux"),
    **dict.fromkeys(["RADISK", "RAMEM", "RASWAP", "RCDISK", "RCSWAP"], 92000),
    **dict.fromkeys(["STATACTIVETIME", "STATTOTALTIME", "STATUPTIME"], 25000000),
}


def cray_files(count):
    hardware, status = large_xc(count)
    return {"xthwinv_src": hardware, "xtcli_src": status}


def moab_files(count):
    nodes, jobs = [], {}
    for number in range(count):
        job = None if number % 10 == 0 else str(900000 + number // 4)
        own = {"FEATURES": f"ib,kind{number % 3}", "PARTITION": "batch", "JOBLIST": job, "RSVLIST": job}
        nodes.append(moab_node(f"n{number}", "Busy" if job else "Idle", **own, **UNREAD_ATTRIBUTES))
        jobs.setdefault(job, []).append(f"n{number}")
    times = {"starttime": 1700000000, "endtime": 2140000000}
    listed = [moab_reservation(job, AllocNodeList=",".join(on), **times) for job, on in jobs.items() if job]
    return {"nodes_src": moab_reply(nodes), "reservations_src": moab_reply(listed)}


def saved(folder, files):
    folder.mkdir()
    for option, text in files.items():
        (folder / option).write_text(text)
    return {option: str(folder / option) for option in files}


def one_task(folder, name, task):
    """A function that runs a playbook of this task."""
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    inventory = write_inventory(folder, {"measured": {"localhost": host}})
    (folder / f"{name}.yml").write_text(json.dumps([{"hosts": "measured", "gather_facts": False, "tasks": [task]}]))
    return lambda: play(folder / f"{name}.yml", inventory)


def measure():
    rows = []
    for module, files in (("cray_inventory", cray_files), ("moab_idlenodes", moab_files)):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            large, small = saved(folder / "large", files(NODES)), saved(folder / "small", files(NODES // 10))
            xml = [path for option, path in large.items() if option != "xtcli_src"]
            action = f"hpcops.cluster.{module}"
            floor, folded, unfolded, small_folded, small_unfolded = medians(
                one_task(folder, "floor", {"ansible.builtin.command": {"argv": [sys.executable, "-c", PARSE, *xml]}}),
                one_task(folder, "folded", {action: {**large, "fold": True}}),
                one_task(folder, "unfolded", {action: large}),
                one_task(folder, "small-folded", {action: {**small, "fold": True}}),
                one_task(folder, "small-unfolded", {action: small}),
                runs=RUNS,
            )
        for form, seconds, tenth in (("folded", folded, small_folded), ("a record each", unfolded, small_unfolded)):
            work, notes = f"`{module}`, {NODES:,} nodes, {form}", f"{tenth:.2f} s at {NODES // 10:,} nodes"
            rows.append(Row(work, seconds, "parsing the XML with lxml", floor, 1.5, notes))
    return rows
