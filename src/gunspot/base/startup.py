"""Settings for a process that gunspot owns. Used as a library, it leaves them alone."""

import atexit
import gc


def tune_memory_management() -> None:
    # Importing PyTorch makes a million objects that live to the end. The collector would spend a
    # second walking them again and again, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # glibc hands freed memory back to the kernel until it has seen a block this large freed, and
    # every temporary array then costs page faults.
    bytes(30 * 2**20)
