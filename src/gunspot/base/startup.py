"""Settings for a process that gunspot owns. Used as a library, it leaves them alone."""

import atexit
import gc


def spare_the_collector() -> None:
    """Importing PyTorch makes a million objects that live to the end.

    The garbage collector would spend a second walking them again and again, and once more at exit.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
