"""Settings for a process that gunspot owns. Used as a library, it leaves them alone."""

import atexit
import gc
import platform
import threading

_owned = threading.Event()


def tune_memory_management() -> None:
    _owned.set()
    # Importing PyTorch makes a million objects that live to the end. The collector would spend a
    # second walking them again and again, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # glibc hands freed memory back to the kernel until it has seen a block this large freed, and
    # every temporary array then costs page faults.
    bytes(30 * 2**20)


def keep_large_blocks() -> None:
    """Or each step of a detector's training faults its maps in anew, in a sixth of its time."""
    if _owned.is_set() and platform.libc_ver()[0] == "glibc":
        import ctypes

        # M_ARENA_MAX, since a thread's own arena takes no large block, and the two thresholds.
        for option, value in ((-8, 1), (-3, 2**30), (-1, 2**31 - 1)):
            ctypes.CDLL(None).mallopt(option, value)
