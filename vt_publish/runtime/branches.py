"""Forked copies of a kernel, each obeying the server over a socket of its own. Linux only.

A branch runs steps, or else it is a checkpoint, which only makes further branches.
It never touches the Jupyter sockets that it inherited.
"""

from __future__ import annotations

import functools
import gc
import json
import os
import signal
import socket
import sys
import traceback
from typing import Any, NoReturn

from . import drawing, forking, steps
from .display import shell

assert sys.platform == "linux"


def first_branch(address: str) -> None:
    """Branch from the kernel itself, which runs none of the author's code."""
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    if forking.fork() == 0:
        try:
            shell().kernel.session.send = lambda *_, **__: None
            drawing.kernel_group = os.getpgid(0)
            _serve(address)
        except OSError as error:  # The disk is full, or the server or the warden is gone.
            print(error, file=sys.__stderr__, flush=True)
        except BaseException:
            traceback.print_exc(file=sys.__stderr__)
        finally:
            os._exit(1)


def _serve(address: str) -> NoReturn:
    connection = _connect(address)
    forking.inherited.update(forking.descriptors())
    while line := _receive(connection):
        command = json.loads(line)
        if "branch" in command:
            if command["frozen"]:  # No code of the author's will wait for children here.
                signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            if forking.fork() == 0:
                connection = _connect(command["branch"], connection)
        elif "prepare" in command:
            _send(connection, _prepare(command["prepare"]))
        else:
            steps.run(command["run"])
            drawing.after_step(functools.partial(_send, connection, True))
    os._exit(0)


def _connect(address: str, inherited: socket.socket | None = None) -> socket.socket:
    os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Except while a step runs.
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(None)
    connection.connect(address)
    if inherited is not None:  # Keep the descriptor's number, which is known to be ours.
        os.dup2(connection.fileno(), inherited.fileno(), inheritable=False)
        connection.close()
        connection = inherited
    _send(connection, os.getpid())
    return connection


def _prepare(formats: list[str]) -> bool:
    """Get ready to be copied. False if that is not safe."""
    if not (forking.shares_nothing() and forking.is_alone()):
        return False
    drawing.warm_up(formats)
    gc.freeze()
    return True


def _receive(connection: socket.socket) -> bytes:
    with connection.makefile("rb", buffering=0) as stream:
        return stream.readline()


def _send(connection: socket.socket, message: Any) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")
