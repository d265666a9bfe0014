"""How well and how quickly pixels are read: `python -m bench.vision`."""

import random
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

from opposable.core.context import Context
from opposable.vision.models import fetch_models
from opposable.vision.ocr import read_text
from opposable.vision.template import find_picture
from tests.vision.scenes import Scene, chinese, corpus_screens, editor, resized, text_within

WORDS = ("order", "invoice", "paid", "shipped", "March", "total", "customer", "refund", "draft")


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return result, round(1000 * (time.perf_counter() - start))


def table(canvas, size):
    """A screen full of text, in four columns."""
    scene, chance = Scene(canvas, "white"), random.Random(size)
    for y in range(size, canvas[1] - 2 * size, 2 * size):
        for x in range(size, canvas[0], canvas[0] // 4):
            scene.text(f"{chance.choice(WORDS)} {chance.randrange(10**5)}", x, y, size)
    return scene


def reading(context):
    """Yields each row's name, right answers, questions and milliseconds."""
    scenes = {
        "window, 1280x800": editor(13, canvas=(1280, 800)),
        "Chinese window": chinese(14),
        "full table, 1280x800": table((1280, 800), 14),
        "full table, 4K": table((3840, 2160), 28),
    }
    for name, scene in scenes.items():
        for case in ("new", "unchanged", "one label added"):
            if case == "one label added":
                scene.text("Saved", scene.image.width - 70, 40, 18)
            seen, ms = timed(read_text, scene.image, context)
            yield (
                f"{name}, {case}",
                len(scene.truth) - len(scene.missed(seen)),
                len(scene.truth),
                ms,
            )
    for name, image, nodes in corpus_screens():
        seen, ms = timed(read_text, image, context)
        right = sum(" ".join(text.split()) in text_within(seen, box) for text, box in nodes)
        yield f"corpus {name}", right, len(nodes), ms


def finding(path):
    scene = editor(26, canvas=(3840, 2160))
    box = dict(scene.truth)["Open file"]
    scene.image.crop(box).save(path)
    for scale in (1, 0.5, 0.34):
        found, ms = timed(find_picture, resized(scene.image, scale), path)
        right = len(found) == 1 and box.scaled(scale).holds(found[0].centre)
        yield f"picture, screen {round(3840 * scale)} wide", int(right), 1, ms


def main():
    context = Context.current()
    fetch_models(context)
    _, ms = timed(read_text, Image.new("RGB", (8, 8)), context)
    print(f"{'loading the models':46}{'':>9}{ms:7} ms")
    with tempfile.TemporaryDirectory() as folder:
        rows = [*reading(context), *finding(Path(folder, "picture.png"))]
    for name, right, asked, ms in rows:
        print(f"{name:46}{f'{right}/{asked}':>9}{ms:7} ms")
    if any(asked - right > asked // 20 + (asked > 1) for _, right, asked, _ in rows):
        sys.exit("Too much was misread.")


if __name__ == "__main__":
    main()
