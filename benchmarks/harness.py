"""What the benchmarks share: a command timed from a cold start, and the name of the hardware."""

import os
import platform
import subprocess
import sys
import tempfile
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


# A child's peak memory starts at its parent's, so a bare interpreter launches the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - started
with open(sys.argv[1], "w") as file:
    print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def measure(*command, env=None, allowed=(0,)):
    """Run `command` in a new process, with `env` added to the environment."""
    environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
    with tempfile.NamedTemporaryFile("r") as usage:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, usage.name, *map(str, command)]
        done = subprocess.run(launch, capture_output=True, text=True, env=environment)
        if done.returncode not in allowed:
            sys.exit(f"{command} failed:\n{done.stderr[-4000:]}")
        return Measured(*map(float, usage.read().split()), done.stdout, done.stderr)


def hardware():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {name or platform.machine()}, {memory:.0f} GiB"
