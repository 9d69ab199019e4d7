"""Mounts a FUSE file system that takes requests and answers none, so that no signal ends a process that asks it.

It runs inside a sandbox, with the folder as its argument. When it ends, those processes get an error.
"""

import ctypes
import os
import struct
import sys

INIT = 26

device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
if ctypes.CDLL(None, use_errno=True).mount(b"dead", sys.argv[1].encode(), b"fuse", 0, options):
    sys.exit(os.strerror(ctypes.get_errno()))
while True:
    _, opcode, unique = struct.unpack_from("IIQ", os.read(device, 1 << 21))
    if opcode == INIT:
        reply = struct.pack("IIIIHHI", 7, 22, 0, 0, 0, 0, 4096)
        os.write(device, struct.pack("IiQ", 16 + len(reply), 0, unique) + reply)
