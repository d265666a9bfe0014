"""Whether a place really shows a pattern: in colour, and in every part of it.

Two buttons that differ by one letter correlate almost perfectly, so correlation only lines the
pattern up. What decides is the part that differs most.
"""

import math
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageOps

from opposable.core.geometry import Rect

Floats = NDArray[np.float32]

FLAT = 10  # a spread of shades, out of 255, below which there is nothing to see
ALIGNED = 0.85
DIFFERENT = 0.25  # the worst part's difference, as a share of the pattern's contrast
PATIENCE = 40  # places in a row that may fail before the rest are given up
MOST = 200


class Place(NamedTuple):
    x: float  # of the centre
    y: float
    scale: float


class Pattern:
    def __init__(self, picture: Image.Image) -> None:
        picture = picture.crop(picture.getbbox())
        sample = np.asarray(picture.resize(_within(picture.size, 256), Image.Resampling.NEAREST))
        alpha = sample[..., 3]
        solid = sample[alpha > alpha.max() / 2][:, :3]
        plain = not solid.size or bool(np.ptp(solid, axis=0).max() < FLAT)
        self.blank = plain and bool(np.ptp(alpha) < FLAT)
        # An icon of one colour is all in its outline, and needs some ground around it to show.
        self.silhouette = plain and not self.blank
        self._picture = ImageOps.expand(picture, self.silhouette * (max(picture.size) // 12 + 1))
        self.size = self._picture.size

    def at(self, size: tuple[int, int]) -> Image.Image:
        return self._picture.resize(size, Image.Resampling.BILINEAR)

    def outline(self, size: tuple[int, int]) -> tuple[Floats, Floats]:
        """The shades to correlate with, and how much each counts."""
        shades, alpha = np.moveaxis(np.asarray(self.at(size).convert("LA"), np.float32), 2, 0)
        return (alpha, np.ones_like(alpha)) if self.silhouette else (shades, (alpha / 255) ** 4)

    def box(self, place: Place) -> tuple[float, float, float, float]:
        half_width, half_height = (edge * place.scale / 2 for edge in self.size)
        x, y, _ = place
        return x - half_width, y - half_height, x + half_width, y + half_height


def confirmed(screen: Image.Image, pattern: Pattern, places: Iterable[Place]) -> list[Rect]:
    grey = screen.convert("L")
    found: dict[Rect, float] = {}
    failed: list[Place] = []
    patience = PATIENCE
    for place in places:
        if not patience or len(found) == MOST:
            break
        if any(_overlap(box, _rect(pattern, place)) for box in found) or any(
            _near(pattern, place, other) for other in failed
        ):
            continue
        score, aligned = _align(grey, pattern, place)
        box = _rect(pattern, aligned).clip(Rect(0, 0, *screen.size))
        difference = _difference(screen, pattern, aligned) if score > ALIGNED else math.inf
        if difference < DIFFERENT and not any(_overlap(box, other) for other in found):
            found[box] = difference
            patience = PATIENCE
        else:
            failed.append(place)
            patience -= 1
    # Beside a perfect copy, one that merely comes close is another thing.
    limit = 2 * min(found.values(), default=0) + 0.1
    return [box for box in sorted(found, key=found.__getitem__) if found[box] <= limit]


def _align(grey: Image.Image, pattern: Pattern, place: Place) -> tuple[float, Place]:
    """Nudges the place's position and scale for as long as the correlation rises."""
    score = 0.0
    for detail, steps in ((24, (1, 0.5)), (64, (0.5, 0.25, 0.1))):
        size = _compared_size(pattern, place, detail)
        shades, weights = (plane.ravel() for plane in pattern.outline(size))
        weights = weights / max(weights.sum(), 1e-6)
        shades = shades - shades @ weights
        kernel = shades * weights / max(1.0, math.sqrt(shades**2 @ weights))

        def correlation(
            place: Place,
            size: tuple[int, int] = size,
            kernel: Floats = kernel,
            weights: Floats = weights,
        ) -> float:
            seen = np.asarray(_patch(grey, pattern.box(place), size), np.float32).ravel()
            seen -= seen @ weights
            score = float(seen @ kernel / math.sqrt(max(4, seen**2 @ weights)))
            return abs(score) if pattern.silhouette else score

        score = correlation(place)
        for step in steps:
            shift = step * pattern.size[0] * place.scale / size[0]
            growth = 2 * step / max(size)
            for _ in range(6):
                start = place
                for axis, sign in product(range(3), (1, -1)):
                    moved = list(place)
                    moved[axis] += sign * (shift, shift, growth * place.scale)[axis]
                    if (better := correlation(Place(*moved))) > score:
                        score, place = better, Place(*moved)
                if place == start:
                    break
        if score < ALIGNED - 0.1:
            break
    return score, place


def _difference(screen: Image.Image, pattern: Pattern, place: Place) -> float:
    size = _compared_size(pattern, place, 192)
    patch = _patch(screen, pattern.box(place), size)
    picture = pattern.at(size)
    alpha = np.asarray(picture.getchannel("A"))
    ground = patch.copy()
    if pattern.silhouette:
        around = np.asarray(patch)[alpha <= np.quantile(alpha, 0.2)]
        ground.paste(tuple(np.median(around, axis=0).astype(int).tolist()), (0, 0, *size))
    ground.paste(picture, mask=picture)
    # Fonts are smoothed differently from one size to the next, which a slight blur hides.
    wanted, seen = (
        np.asarray(image.filter(ImageFilter.GaussianBlur(0.8)), np.float32)
        for image in (ground, patch)
    )
    counted = wanted.reshape(-1, 3) if pattern.silhouette else wanted[alpha > alpha.max() / 2]
    contrast = max(FLAT, float(np.ptp(counted, axis=0).max()))
    return float(np.abs(wanted - seen).max()) / contrast


def _patch(
    image: Image.Image, box: tuple[float, float, float, float], size: tuple[int, int]
) -> Image.Image:
    left, top = (min(max(0, box[i]), image.size[i] - 1) for i in (0, 1))
    right, bottom = min(max(left + 1, box[2]), image.width), min(max(top + 1, box[3]), image.height)
    return image.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom))


def _compared_size(pattern: Pattern, place: Place, detail: int) -> tuple[int, int]:
    """No finer than the coarser of the two pictures."""
    width, height = pattern.size
    return _within(pattern.size, min(detail, math.sqrt(width * height) * place.scale))


def _within(size: tuple[int, int], across: float) -> tuple[int, int]:
    factor = min(1, across / math.sqrt(size[0] * size[1]))
    return max(2, round(size[0] * factor)), max(2, round(size[1] * factor))


def _rect(pattern: Pattern, place: Place) -> Rect:
    return Rect(*map(round, pattern.box(place)))


def _overlap(one: Rect, other: Rect) -> bool:
    return one.clip(other).area > 0.4 * min(one.area, other.area)


def _near(pattern: Pattern, one: Place, other: Place) -> bool:
    reach = 0.1 * min(pattern.size) * one.scale
    return math.dist(one[:2], other[:2]) < reach and 0.88 < one.scale / other.scale < 1.13
