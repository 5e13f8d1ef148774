"""What to say when a part of gunspot is used without the extra that it needs."""

from gunspot.base.errors import GunspotError


def missing_extra(error: ModuleNotFoundError, command: str) -> GunspotError:
    package = (error.name or "a package").partition(".")[0]
    extra = "watch" if command in ("watch", "serve", "calibrate") else "train"
    extra = "all" if package == "ray" else extra
    return GunspotError(
        f"This needs {package}. Install gunspot again with its extra, as in: "
        f'pip install ".[{extra}]"'
    )
