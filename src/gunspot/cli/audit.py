"""`gunspot data audit`."""

import typer

from gunspot.cli.common import AsJson, Photos, Positive, print_json, printable


def audit(photos: Photos, as_json: AsJson = False, positive: Positive = None) -> None:
    """Find copies, wrong labels, watermarks, shortcuts and other faults. No photo is changed."""
    from gunspot.base.progress import log
    from gunspot.curate.audit import audit as run_audit
    from gunspot.curate.summary import summary_lines

    result = run_audit(photos, positive=positive or ())
    summary = map(printable, summary_lines(result, photos))
    if as_json:
        for finding in result.findings:
            print_json(finding.to_json())
        log.info("%s", next(summary))
    else:
        print(*summary, sep="\n")
        if result.findings:
            log.info("\n--json lists every finding, and `gunspot data review` goes through them.")
    for reason in result.skipped:
        log.warning("Not checked. %s", printable(reason))
    if any(finding.kind == "unreadable" for finding in result.findings):
        raise typer.Exit(1)
