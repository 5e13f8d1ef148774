"""`gunspot detect`: search images and video, and write what the caller wants kept."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from gunspot.base.errors import UsageError
from gunspot.base.files import AnyPath
from gunspot.media.listing import Sources, expand
from gunspot.media.outputs import output_path, write_jpeg
from gunspot.runtime.detections import AddFrame, Detection, video_writer, write_coco
from gunspot.runtime.model import ModelSource, load_for

_OWN_COCO = b'{"info": {"description": "Boxes found by gunspot.'


def detect(
    sources: Sources,
    model: ModelSource = None,
    *,
    threshold: float | None = None,
    every: float | None = None,
    out: AnyPath | None = None,
    coco: AnyPath | None = None,
) -> list[Detection]:
    """Find handguns. `out` is a folder for copies with the boxes drawn, and `coco` a JSON file."""
    return list(detect_each(sources, model, threshold, every, out, coco))


def detect_each(
    sources: Sources,
    model: ModelSource,
    threshold: float | None,
    every: float | None,
    out: AnyPath | None,
    coco: AnyPath | None,
) -> Iterator[Detection]:
    if coco is not None:
        _check_coco_target(Path(coco))
    files = list(expand(sources, videos=True))
    results = load_for(files, model).detect_each(
        files, threshold=threshold, every=every, keep_images=out is not None
    )
    kept = []
    for result in results if out is None else _annotated(results, Path(out)):
        kept += [result] * (coco is not None)
        yield result
    if coco is not None:
        write_coco(Path(coco), kept)


def _check_coco_target(path: Path) -> None:
    if path.suffix.lower() != ".json" or path.is_dir():
        raise UsageError(f"--coco names the file to write, which must end in .json, unlike {path}.")
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(_OWN_COCO)) not in (_OWN_COCO, b""):
                raise UsageError(f"{path} exists and may hold your labels. Choose another --coco.")


def _annotated(results: Iterable[Detection], folder: Path) -> Iterator[Detection]:
    for source, own in groupby(results, lambda result: result.path):
        with ExitStack() as stack:
            add_frame: AddFrame | None = None
            for number, result in enumerate(own):
                if result.image and result.time is None:
                    # Images in memory share one name, so their place in line tells them apart.
                    name = f"{source}{number or ''}"
                    write_jpeg(output_path(folder, name, ".jpg"), result.drawn())
                elif result.image and result.time is not None:
                    if add_frame is None:
                        target = output_path(folder, source, ".mp4")
                        add_frame = stack.enter_context(video_writer(target, result.image.size))
                    add_frame(result.drawn(), result.time)
                yield replace(result, image=None)
