"""A picture to find, in the ways that it may appear."""

import math

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from PIL import Image, ImageOps

Floats = NDArray[np.float32]

FLAT = 10  # a spread of shades, out of 255, below which there is nothing to see


class Pattern(Struct, frozen=True):
    picture: Image.Image  # RGBA
    backdrop: int | None = None  # the shade taken to lie behind it; None ignores what does

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.size

    @property
    def on_plain(self) -> bool:
        return self.backdrop is not None

    def at(self, size: tuple[int, int]) -> Image.Image:
        return self.picture.resize(size, Image.Resampling.BILINEAR)

    def outline(self, size: tuple[int, int]) -> tuple[Floats, Floats]:
        """The shades to correlate with, and how much each counts."""
        shades, alpha = np.moveaxis(np.asarray(self.at(size).convert("LA"), np.float32), 2, 0)
        if self.backdrop is None:
            return shades, (alpha / 255) ** 4
        return (shades - self.backdrop) * alpha / 255, np.ones_like(alpha)


def patterns(picture: Image.Image) -> list[Pattern]:
    """In the order to try them. None, for a picture with nothing in it.

    A sprite is known by what is inside it, on any ground. An icon of one colour is all in its
    outline, which shows only against a plain ground.
    """
    picture = picture.crop(picture.getbbox())
    sample = np.asarray(picture.resize(within(picture.size, 256), Image.Resampling.NEAREST))
    alpha = sample[..., 3]
    solid = sample[alpha >= 0.9 * alpha.max()][:, :3]
    if np.ptp(alpha) < FLAT:
        return [Pattern(picture)] if alpha.any() and np.ptp(solid, axis=0).max() >= FLAT else []
    framed = ImageOps.expand(picture, max(picture.size) // 12 + 1)
    if solid.std(axis=0).max() < FLAT:
        return [Pattern(framed, 255 if solid.mean() < 128 else 0)]
    return [Pattern(picture), Pattern(framed, 255), Pattern(framed, 0)]


def within(size: tuple[int, int], across: float) -> tuple[int, int]:
    """`size`, shrunk if need be to the area of a square that is `across` wide."""
    factor = min(1, across / math.sqrt(size[0] * size[1]))
    return max(2, round(size[0] * factor)), max(2, round(size[1] * factor))
