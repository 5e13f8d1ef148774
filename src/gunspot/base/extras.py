"""What to say when a part of gunspot is used without the extra that it needs."""

from gunspot.base.errors import GunspotError


def missing_extra(error: ModuleNotFoundError) -> GunspotError:
    package = (error.name or "a package").partition(".")[0]
    extra = "all" if package == "ray" else "train"
    return GunspotError(
        f'This needs {package}. In the gunspot folder, run: pip install ".[{extra}]"'
    )
