"""Run `dagster-daemon` until its input closes, so that it ends with the UI, even after a kill."""

import os
import signal
import sys
import threading
from importlib.metadata import distribution


def _stop_at_end_of_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    threading.Thread(target=_stop_at_end_of_input, daemon=True).start()
    distribution("dagster").entry_points["dagster-daemon"].load()()
