"""Programs that a test starts, and that never outlive it."""

import contextlib
import os
import signal
import subprocess


@contextlib.contextmanager
def started(command, log):
    with log.open("a") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, start_new_session=True)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def node_command(executable, **parameters):
    given = [part for key, value in parameters.items() for part in ("-p", f"{key}:={value}")]
    return ["mdvpose", "node", executable, "--ros-args", "-r", "__ns:=/mdvpose", *given]
