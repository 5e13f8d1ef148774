"""The `gunspot` command."""

import logging
import sys
import warnings
from typing import Annotated, Any

import typer

import gunspot
from gunspot.base.errors import GunspotError, UsageError
from gunspot.base.extras import missing_extra
from gunspot.base.progress import log
from gunspot.base.startup import tune_memory_management
from gunspot.cli import audit, data_import, review, scoring, training, watching
from gunspot.cli.common import printable

# Plain help: importing Rich to draw it would take longer than everything else together.
_STYLE: dict[str, Any] = {
    "rich_markup_mode": None,
    "no_args_is_help": True,
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "context_settings": {"help_option_names": ["-h", "--help"]},
}

app = typer.Typer(**_STYLE)
for command in (
    training.tune,
    scoring.predict,
    scoring.detect,
    scoring.evaluate,
    watching.watch,
    watching.serve,
    watching.calibrate,
    training.export,
    training.reproduce,
    training.compare,
):
    app.command()(command)
data = typer.Typer(**_STYLE, help="Build and curate a set of photos.")
data.command("import")(data_import.import_)
data.command()(audit.audit)
data.command()(review.review)
app.add_typer(data, name="data")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gunspot {gunspot.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Turn a folder of photos into a tuned, honestly measured handgun classifier."""


class _Messages(logging.Handler):
    """Looks up standard error for each line, since a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print(_safe_lines(record.getMessage()), file=sys.stderr)


def main() -> None:
    tune_memory_management()
    log.handlers = [_Messages()]
    log.setLevel(logging.INFO)
    log.propagate = False
    # What Pillow warns of either does no harm or ends in an error that names the file.
    warnings.filterwarnings("ignore", module="PIL")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="gunspot")
    except GunspotError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except ModuleNotFoundError as error:
        _fail(str(missing_extra(error, "".join(sys.argv[1:2]))))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        _fail("Out of memory. Try a smaller backbone, input size or batch.")


def _fail(message: str, status: int = 1) -> None:
    print(f"gunspot: {_safe_lines(message)}", file=sys.stderr)
    sys.exit(status)


def _safe_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
