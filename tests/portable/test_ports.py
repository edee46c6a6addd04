"""Without IPC sockets, a kernel can lose a race for one of its ports."""

import socket
import subprocess
import sys

from jupyter_client.connect import write_connection_file

from support import REPOSITORY


def test_a_kernel_whose_port_is_taken_ends_at_once_so_that_another_is_tried(tmp_path):
    launch = [sys.executable, REPOSITORY / "vt_publish/runtime/launch.py", "kernel"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        file, _ = write_connection_file(
            str(tmp_path / "kernel.json"), ip="127.0.0.1", iopub_port=taken.getsockname()[1]
        )
        options = ["-f", file, f"--ipython-dir={tmp_path}"]

        done = subprocess.run([*launch, *options], capture_output=True, timeout=60)

    assert done.returncode == 1 and b"ZMQError" in done.stderr
