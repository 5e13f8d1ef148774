"""Errors that a user can act on. The command line prints them without a traceback."""


class GunspotError(Exception):
    """The job cannot be done. The message names the file and the cause."""


class UsageError(GunspotError):
    """The call itself is wrong: a bad option or setting, or a missing argument."""


class ImageError(GunspotError):
    """One image cannot be read. Jobs over many images list it and go on."""

    def __init__(self, source: object, reason: str) -> None:
        super().__init__(source, reason)
        self.source = source
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}"
