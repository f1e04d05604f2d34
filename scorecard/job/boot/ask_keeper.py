"""Stands for a tool's command, as job/kept.py describes. Usage: ask_keeper.py SOCKET LAUNCH PROGRAM ARGUMENT..."""

import json
import os
import socket
import sys
from contextlib import chdir, suppress

address, launch, *argv = sys.argv[1:]
folder, name = os.path.split(address)
request = {"launch": json.loads(launch), "argv": argv, "cwd": os.getcwd(), "env": dict(os.environ)}
with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as keeper:
    with chdir(folder):  # A socket's address holds only about 100 bytes.
        keeper.connect(name)
    keeper.sendall(json.dumps(request).encode() + b"\n")
    with keeper.makefile("rb") as replies:
        status, out, err = json.loads(replies.readline())
    sys.stdout.buffer.write(out.encode(errors="replace"))
    sys.stderr.buffer.write(err.encode(errors="replace"))
    sys.exit(status)
os.execv(argv[0], argv)
