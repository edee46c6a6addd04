"""Hear of every file that a process tree opens, asks about or changes: see seccomp_unotify(2).

Linux only. The filter holds each such call until the listener has seen it, and then lets it go on
unchanged. It is an observer, not a sandbox.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import struct
import sys
from collections.abc import Callable, Iterator, Sized

from . import unheard
from .accesses import operation

assert sys.platform == "linux"

# Call -> the paths that it takes, each as (action, argument with its folder or None, argument).
# An action that is a number names the argument that holds the flags of an open.
_CALLS: dict[str, tuple[tuple[str | int, int | None, int], ...]] = {
    "open": ((1, None, 0),),
    "openat": ((2, 0, 1),),
    "openat2": ((2, 0, 1),),
    "execve": (("read", None, 0),),
    "link": (("link", None, 0),),
    "linkat": (("link", 0, 1),),
    **dict.fromkeys(("stat", "lstat", "access"), (("probe", None, 0),)),
    **dict.fromkeys(("newfstatat", "statx", "faccessat", "faccessat2"), (("probe", 0, 1),)),
    **dict.fromkeys(("creat", "truncate", "unlink", "mkdir", "rmdir"), (("write", None, 0),)),
    **dict.fromkeys(("unlinkat", "mkdirat"), (("write", 0, 1),)),
    "rename": (("write", None, 0), ("write", None, 1)),
    **dict.fromkeys(("renameat", "renameat2"), (("write", 0, 1), ("write", 2, 3))),
}
_SHARED = {"openat2": 437, "faccessat2": 439}
# Machine -> (its audit number, the number of the seccomp call, the numbers of the calls above).
_MACHINES = {
    "x86_64": (
        0xC000003E,
        317,
        {"open": 2, "stat": 4, "lstat": 6, "access": 21, "execve": 59, "truncate": 76}
        | {"rename": 82, "mkdir": 83, "rmdir": 84, "creat": 85, "unlink": 87, "openat": 257}
        | {"mkdirat": 258, "newfstatat": 262, "unlinkat": 263, "renameat": 264, "faccessat": 269}
        | {"link": 86, "linkat": 265, "renameat2": 316, "statx": 332, **_SHARED},
    ),
    "aarch64": (
        0xC00000B7,
        277,
        {"mkdirat": 34, "unlinkat": 35, "renameat": 38, "truncate": 45, "faccessat": 48}
        | {"openat": 56, "newfstatat": 79, "execve": 221, "renameat2": 276, "statx": 291}
        | {"linkat": 37, **_SHARED},
    ),
}
_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_NOTICE = struct.Struct("QIIiIQ6Q")
_REPLY = struct.Struct("QqiI")
_CONTINUE = _SYNC_WAKE_UP = 1
_AT_EMPTY_PATH, _AT_FDCWD = 0x1000, -100


def install() -> int | None:
    """Filter this process and its descendants. Returns the listener, or None if there is none."""
    system = os.uname()
    release = tuple(int(part) for part in system.release.split("-")[0].split(".")[:2])
    if system.machine not in _MACHINES or release < (5, 5):  # Older ones cannot continue a call.
        return None
    assert unheard.FOLDER is not None
    audit, seccomp, numbers = _MACHINES[system.machine]
    load, equal, has_bits, finish = 0x20, 0x15, 0x45, 0x06
    count = len(numbers)
    program = [
        (load, 0, 0, 4),
        (equal, 0, count + 6, audit),
        (load, 0, 0, 16),  # The first argument.
        (equal, count + 4, 0, unheard.FOLDER & 0xFFFFFFFF),
        (load, 0, 0, 0),
        (equal, 0, 2, numbers["newfstatat"]),
        (load, 0, 0, 40),  # With this flag it is a plain fstat, which tells nothing new.
        (has_bits, count, count + 1, _AT_EMPTY_PATH),
        *((equal, count - index, 0, number) for index, number in enumerate(numbers.values())),
        (finish, 0, 0, 0x7FFF0000),  # Allow.
        (finish, 0, 0, 0x7FC00000),  # Notify.
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    libc = ctypes.CDLL(None)
    no_new_privileges, set_filter = 38, 1
    keep_speculation, new_listener, wait_through_signals = 4, 8, 32
    libc.prctl(no_new_privileges, 1, 0, 0, 0)
    for extra in (wait_through_signals, 0):
        listener = libc.syscall(
            seccomp, set_filter, keep_speculation | new_listener | extra, header
        )
        if listener >= 0:
            return int(listener)
    return None


def listen(listener: int, heard: Callable[[int, str, str | None], bool], logs: Sized) -> None:
    """Call `heard(thread, action, path)` before each access, for ever. False refuses the access.

    The path is None if the process would not let us read it. While there are no `logs`, calls pass
    unread.
    """
    calls = {number: name for name, number in _MACHINES[os.uname().machine][2].items()}
    was_alone = False
    while True:
        # Since Linux 6.6, we can share the caller's core, which makes a call several times faster.
        # But it would herd steps that run together onto one core.
        if was_alone != (len(logs) < 2):
            was_alone = not was_alone
            with contextlib.suppress(OSError):
                fcntl.ioctl(listener, _SET_FLAGS, _SYNC_WAKE_UP * was_alone)
        notice = bytearray(_NOTICE.size)
        try:
            fcntl.ioctl(listener, _RECEIVE, notice)
        except OSError:  # The caller was killed or interrupted.
            continue
        cookie, thread, _, number, _, _, *arguments = _NOTICE.unpack(notice)
        allowed = True
        try:
            for action, path in _accesses(thread, calls[number], arguments) if len(logs) else ():
                allowed = heard(thread, action, path) and allowed
        except PermissionError:
            heard(thread, "read", None)
        except (OSError, OverflowError):  # A bad address or folder: the call itself will fail.
            pass
        reply = (0, _CONTINUE) if allowed else (-errno.EACCES, 0)
        with contextlib.suppress(OSError):
            fcntl.ioctl(listener, _SEND, _REPLY.pack(cookie, 0, *reply))


def _accesses(thread: int, call: str, arguments: list[int]) -> Iterator[tuple[str, str]]:
    memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        for action, folder, index in _CALLS[call]:
            path = os.fsdecode(os.pread(memory, 4096, arguments[index]).partition(b"\0")[0])
            if not path:
                continue
            if not path.startswith("/"):
                descriptor = _AT_FDCWD if folder is None else ctypes.c_int(arguments[folder]).value
                link = "cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}"
                path = f"{os.readlink(f'/proc/{thread}/{link}')}/{path}"
            if isinstance(action, int):
                flags = arguments[action]
                if call == "openat2":
                    (flags,) = struct.unpack("Q", os.pread(memory, 8, flags))
                action = _opening(flags)
            yield action, path
    finally:
        os.close(memory)


def _opening(flags: int) -> str:
    if flags & os.O_PATH or flags & os.O_TMPFILE == os.O_TMPFILE:
        return "probe"
    return "list" if flags & os.O_DIRECTORY else operation(flags)
