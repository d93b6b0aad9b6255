"""Ctrl-C at the moments where Python alone would lose it, or print a traceback."""

import subprocess
import sys
from textwrap import dedent, indent

import pytest

COMMAND = """
import atexit, os, signal, time
from contextlib import suppress
from pipelines import cli
from pipelines.console.terminal import TerminalDisplay

def ctrl_c():
    os.killpg(0, signal.SIGINT)
    time.sleep(0.05)

@cli.app.command()
def work():
    with cli.plain_errors():
{}

signal.signal(signal.SIGINT, signal.default_int_handler)
cli.main()
"""


def outcome_of(body):
    script = COMMAND.format(indent(dedent(body), " " * 8))
    done = subprocess.run(
        [sys.executable, "-c", script, "work"],
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    "library",
    [
        "with suppress(BaseException): ctrl_c()",
        "try: ctrl_c()\nexcept BaseException: raise RuntimeError('Query interrupted')",
        "type('Finalised', (), {'__del__': lambda self: ctrl_c()})()",
    ],
)
def test_a_library_cannot_hide_an_interrupt(library):
    next_step = "with TerminalDisplay().step('Next'): print('It went on')"
    assert outcome_of(f"{library}\n{next_step}") == (130, "")


def test_a_finished_command_exits_as_finished():
    assert outcome_of("atexit.register(ctrl_c)") == (0, "")


def test_workers_that_are_still_loading_leave_an_interrupt_to_their_parent():
    body = """
        import multiprocessing
        from pipelines.runtime import workers as parallel

        def interrupt_the_workers(fraction):
            for worker in multiprocessing.active_children():
                os.kill(worker.pid, signal.SIGINT)

        wait = parallel.wait
        parallel.wait = lambda jobs, **_: wait(jobs, timeout=0.01)
        print(parallel.run_jobs([lambda progress: "done"], interrupt_the_workers))
    """
    assert outcome_of(body) == (0, "['done']\n")
