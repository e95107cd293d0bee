"""The process that a lane starts. It loads the checks once, then forks for each submission.

It never reads a student's work itself, so no fork inherits anything of the one before.
Requests come on stdin, replies go to stdout, and stderr says when a new fork is ready.
"""

import ctypes
import gc
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from ordersupport.course.exercise import Exercise
from ordersupport.course.registry import all_exercises
from ordersupport.grading.student_process import serve
from ordersupport.tools import Tool

READY = b"ordersupport: ready\n"
PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 4, 36


def main() -> None:
    mode, *private = sys.argv[1:]
    exercises = {each.name: each for each in all_exercises(map(Path, private))}
    if sys.platform == "linux" and mode == "fork":
        _fork_for_ever(exercises)
    os.write(2, READY)
    serve(exercises)


def _fork_for_ever(exercises: dict[str, Exercise]) -> None:
    assert sys.platform == "linux"
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # whatever a fork leaves running becomes our child
    if os.getpid() == 1:
        # First in the sandbox: a fork can send us only the signals that we handle, and with
        # this it cannot attach a debugger to us either.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    Tool(_warm_up)  # pydantic loads most of itself for its first model
    gc.freeze()  # or each fork would copy every page by counting references in it
    parent, untouched = os.getppid(), _conditions()
    while os.getppid() == parent and _conditions() == untouched:
        os.write(2, READY)
        if (child := os.fork()) == 0:
            try:
                os.setsid()
                serve(exercises)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        _end_descendants()


def _warm_up(text: str) -> None:
    """Only its signature is used."""


def _conditions() -> list[object]:
    """What a fork could change in us, and so pass on to the next one."""
    assert sys.platform == "linux"
    import resource

    limits = [resource.getrlimit(getattr(resource, n)) for n in dir(resource) if "RLIMIT_" in n]
    return [*limits, os.nice(0), os.sched_getaffinity(0)]


def _end_descendants() -> None:
    assert sys.platform == "linux"
    with suppress(ChildProcessError):  # none is left
        while True:
            os.waitpid(-1, os.WNOHANG)
            if os.getpid() == 1:
                with suppress(ProcessLookupError):
                    os.kill(-1, signal.SIGKILL)  # in the sandbox, these are all the fork's
            else:
                for each in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        each.kill()
