"""One job of floors.py in a new process. It notes each call of the engine, to replay it bare."""

import json
import os
import resource
import sys
import time
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

import gunspot
from gunspot.base.parallel import core_count, map_ordered
from gunspot.runtime.engine import INPUT, Engine

REPLAYED_SECONDS = 3
graphs, calls, examples = {}, Counter(), {}


def note_calls():
    start, run = Engine.__init__, Engine.run

    def noted_start(engine, graph, *more):
        engine.number = graphs.setdefault(graph, len(graphs))
        start(engine, graph, *more)

    def noted_run(engine, pixels, outputs):
        kind = engine.number, pixels.shape, tuple(outputs)
        calls[kind] += 1
        examples.setdefault(kind, pixels)
        return run(engine, pixels, outputs)

    Engine.__init__, Engine.run = noted_start, noted_run


def seconds_on_all_cores(work, items):
    """For all `items`, from as many evenly spread ones as it takes to time them."""
    count = min(len(items), 4 * core_count())
    while True:
        some = [items[index * len(items) // count] for index in range(count)]
        started = time.perf_counter()
        list(map_ordered(work, some))
        seconds = time.perf_counter() - started
        if seconds > REPLAYED_SECONDS or count == len(items):
            return seconds * len(items) / max(count, 1)
        count = min(len(items), 4 * count)


def engine_seconds():
    every = sorted(calls.elements())
    started = time.perf_counter()
    sessions = [Engine(graph)._session for graph in graphs]
    starting = time.perf_counter() - started
    # Sorted by graph and shape, a sample holds each kind in its share.
    return starting, seconds_on_all_cores(
        lambda kind: sessions[kind[0]].run(list(kind[2]), {INPUT: examples[kind]}), every
    )


def decoding_seconds(source, side):
    from PIL import Image

    from gunspot.media.listing import list_images

    def decode(path):
        with Image.open(path) as image:
            image.draft(None, (side, side))
            image.load()

    if Path(source).is_dir():
        return seconds_on_all_cores(decode, list_images(Path(source)))
    import av

    started = time.perf_counter()
    with av.open(source) as video:
        video.streams.video[0].cctx.thread_type = "AUTO"
        for frame in video.decode(video=0):
            if time.perf_counter() - started > REPLAYED_SECONDS and frame.time:
                break
        return (time.perf_counter() - started) * video.duration / av.time_base / frame.time


job = json.loads(sys.argv[1])
note_calls()
with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
    if "command" in job:
        from gunspot.cli.main import main

        sys.argv[1:] = job["command"]
        try:
            main()
        except SystemExit as end:
            assert not end.code
    else:
        result = getattr(gunspot, job["function"])(job["source"], **job["options"])
        list(result if job["function"] == "watch" else ())
result = {
    "seconds": time.time() - job["launched"],
    "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
}
if "command" in job:
    starting, running = engine_seconds()
    result |= {"starting": starting, "engine": running}
    result |= {"decoding": decoding_seconds(job["source"], job["side"])}
    result |= {"libraries": [name for name in ("av", "cv2", "timm") if name in sys.modules]}
print(json.dumps(result))
