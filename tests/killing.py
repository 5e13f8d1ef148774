"""Run a job in a process that is killed just before one of its changes to a folder."""

import multiprocessing
import os
import signal
import sys

import detector_samples  # noqa: F401  These two register their networks.
import samples  # noqa: F401

import gunspot

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["gunspot.jobs.export", "gunspot.jobs.tune", "timm"])
_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir")


def _work(job, arguments, options, folder, fatal, count):
    def before(event, values):
        writes = event == "open" and values[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in _CHANGES) and str(values[0]).startswith(str(folder)):
            count.value += 1
            if count.value == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(before)
    getattr(gunspot, job)(*arguments, **options)


def changes(folder, job, *arguments, killed_at=None, **options):
    """How many the job made or began. They count from 1."""
    count = _PROCESSES.RawValue("i")
    process = _PROCESSES.Process(
        target=_work, args=(job, arguments, options, folder, killed_at, count)
    )
    process.start()
    process.join()
    assert process.exitcode == (-signal.SIGKILL if count.value == killed_at else 0)
    return count.value
