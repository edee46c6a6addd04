"""Kills the client or the server just before its nth change to the disk.

Python loads this from PYTHONPATH. The order, "client 7" say, is in the file that TRIPWIRE names.
"""

import contextlib
import os
import signal
import sys

ROLE = "server" if "vt_publish_server" in sys.orig_argv else "client"
CHANGES = {"os.rename", "os.remove", "os.link", "os.mkdir", "os.chmod", "subprocess.Popen"}
counts = {}


def listen(event, arguments):
    if event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        with contextlib.suppress(FileNotFoundError):
            order = os.readlink(os.environ["TRIPWIRE"])
            role, count, only, _ = order.split()
            if role == ROLE and only in ("any", event):
                counts[order] = counts.get(order, 0) + 1
                if counts[order] == int(count):
                    os.rename(os.environ["TRIPWIRE"], os.environ["TRIPWIRE"] + ".tripped")
                    os.kill(os.getpid(), signal.SIGKILL)


if ROLE == "server" or sys.orig_argv[1].endswith("vt-publish"):
    sys.addaudithook(listen)
