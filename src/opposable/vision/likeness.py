"""Whether a place really shows a pattern: in colour, and in every part of it.

Two buttons that differ by one letter correlate almost perfectly, so correlation only lines the
pattern up. What decides is the part that differs most.
"""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from PIL import Image, ImageFilter

from opposable.core.geometry import Rect
from opposable.vision.pattern import FLAT, Pattern, within

Box = tuple[float, float, float, float]  # left, top, right, bottom, between pixels too

ALIGNED = 0.85
DIFFERENT = 0.25  # the worst part's difference, as a share of the pattern's contrast
SLACK = 0.5  # pixels by which an edge may be out of place
PATIENCE = 40  # places in a row that may fail before the rest are given up
MOST = 200
STRETCH = 1.12  # a control drawn afresh at another size does not keep its shape exactly
# Ways to nudge a box's left, top, right and bottom: move it, grow it, or shift one edge.
_NUDGES = np.array([(1, 0, 1, 0), (0, 1, 0, 1), (-1, 0, 1, 0), (0, -1, 0, 1), *np.eye(4)])


def confirmed(screen: Image.Image, pattern: Pattern, boxes: Iterable[Box]) -> list[Rect]:
    grey = screen.convert("L")
    found: dict[Rect, float] = {}
    failed: list[Rect] = []
    patience = PATIENCE
    for box in boxes:
        if not patience or len(found) == MOST:
            break
        if _among(_rect(box), found, 0.3) or _among(_rect(box), failed, 0.85):
            continue
        score, aligned = _align(grey, pattern, box)
        difference = _difference(screen, pattern, aligned) if score > ALIGNED else math.inf
        if difference < DIFFERENT and not _among(_rect(aligned), found, 0.3):
            found[_rect(aligned)] = difference
            patience = PATIENCE
        else:
            failed.append(_rect(box))
            patience -= 1
    # Beside a perfect copy, one that merely comes close is another thing.
    limit = 2 * min(found.values(), default=0) + 0.15
    return [rect for rect in sorted(found, key=found.__getitem__) if found[rect] <= limit]


def _align(grey: Image.Image, pattern: Pattern, box: Box) -> tuple[float, Box]:
    """Nudges the box for as long as the correlation rises, coarsely and then finely."""
    score = 0.0
    for detail, steps in ((24, (1, 0.4)), (64, (0.5, 0.2, 0.08))):
        size = _compared_size(pattern, box, detail)
        correlation = _correlator(grey, pattern, size)
        box = _inside(grey, box)
        score = correlation(box)
        for step in steps:
            nudges = np.vstack([_NUDGES, -_NUDGES]) * step * (box[2] - box[0]) / size[0]
            for _ in range(6):
                start = box
                for nudge in nudges:
                    moved = _inside(grey, (box + nudge).tolist())
                    if (better := correlation(moved)) > score:
                        score, box = better, moved
                if box == start:
                    break
        if score < ALIGNED - 0.05:
            break
    return score, box


def _correlator(
    grey: Image.Image, pattern: Pattern, size: tuple[int, int]
) -> Callable[[Box], float]:
    shades, weights = (plane.ravel() for plane in pattern.outline(size))
    weights = weights / max(weights.sum(), 1e-6)
    shades = shades - shades @ weights
    kernel = shades * weights / max(1.0, math.sqrt(shades**2 @ weights))

    def correlation(box: Box) -> float:
        shape = (box[2] - box[0]) / (box[3] - box[1]) * pattern.size[1] / pattern.size[0]
        if not 1 / STRETCH < shape < STRETCH:
            return -abs(math.log(shape))
        seen = np.asarray(grey.resize(size, Image.Resampling.BILINEAR, box), np.float32).ravel()
        seen -= seen @ weights
        score = float(seen @ kernel) / math.sqrt(max(4.0, float(seen**2 @ weights)))
        return abs(score) if pattern.on_plain else score

    return correlation


def _difference(screen: Image.Image, pattern: Pattern, box: Box) -> float:
    size = _compared_size(pattern, box, 192)
    patch = screen.resize(size, Image.Resampling.BILINEAR, box)
    picture = pattern.at(size)
    alpha = np.asarray(picture.getchannel("A"))
    behind = np.array(patch)
    # Where the outline is what tells it, the ground around it has to be plain as well.
    behind[(alpha > 0) | pattern.on_plain] = np.median(behind[alpha - alpha.min() < 8], axis=0)
    ground = Image.fromarray(behind)
    ground.paste(picture, mask=picture)
    # Edges are smoothed differently from one size to the next, so they count for less.
    wanted, seen = (
        np.asarray(image.filter(ImageFilter.GaussianBlur(0.8)), np.float32)
        for image in (ground, patch)
    )
    slope = np.hypot(*np.gradient(wanted, axis=(0, 1)))
    counted = np.full(alpha.shape, True) if pattern.on_plain else alpha >= 0.9 * alpha.max()
    contrast = max(FLAT, float(np.ptp(wanted[counted], axis=0).max()))
    return float((np.abs(wanted - seen) - SLACK * slope)[counted].max()) / contrast


def _inside(image: Image.Image, box: Sequence[float]) -> Box:
    left, top = min(max(0, box[0]), image.width - 1), min(max(0, box[1]), image.height - 1)
    right, bottom = max(left + 1, box[2]), max(top + 1, box[3])
    return left, top, min(right, image.width), min(bottom, image.height)


def _compared_size(pattern: Pattern, box: Box, detail: int) -> tuple[int, int]:
    """No finer than the coarser of the two pictures."""
    return within(pattern.size, min(detail, math.sqrt(_rect(box).area)))


def _rect(box: Box) -> Rect:
    return Rect(*map(round, box))


def _among(rect: Rect, others: Iterable[Rect], share: float) -> bool:
    return any(rect.clip(other).area > share * max(rect.area, other.area) for other in others)
