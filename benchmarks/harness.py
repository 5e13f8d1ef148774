"""What the benchmarks share: a command timed from a cold start, and the name of the hardware."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

GUNSPOT = str(Path(sys.executable).with_name("gunspot"))


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    peak_gigabytes: float
    stdout: str
    stderr: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.peak_gigabytes:.2f} GB at the peak"


def measure(*command, env=None, allowed=(0,)):
    """Run `command` in a new process, with `env` added to the environment."""
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(map(str, command), stdout=out, stderr=err, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode not in allowed:
            sys.exit(f"{command} failed:\n{err.read()[-4000:]}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Measured(seconds, cpu_seconds, usage.ru_maxrss * 1024 / 1e9, out.read(), err.read())


def hardware():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {name or platform.machine()}, {memory:.0f} GiB"
