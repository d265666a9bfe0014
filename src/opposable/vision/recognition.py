"""Reads one line of text, and parts it where it holds several labels."""

import unicodedata
from itertools import pairwise

import numpy as np
from msgspec import Struct
from PIL.Image import Image, Resampling, fromarray

from opposable.core.geometry import Rect
from opposable.vision.detection import Mask, runs
from opposable.vision.memo import Memo
from opposable.vision.network import Network

HEIGHT = 48  # of the network's input
WIDEST = 4800
SURE = 0.6
SURE_ALONE = 0.85  # a lone character is often an icon that looks like one
# With no word around them these can't be told apart, so each has the chance of all together.
TWINS = ("0Oo", "1Il|", "xX×", "-−—–_", "+十", *(c + c.upper() for c in "cksuvwz"))
# In character widths. One space leaves less than this even in a fixed-width font, after a comma.
APART = 1.75


class Letter(Struct, frozen=True):
    text: str
    place: float  # along the line, from 0 to 1
    chance: float


class Recogniser:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._alphabet = ["", *network.metadata["character"].splitlines(), " "]
        groups = [
            [i for i, one in enumerate(self._alphabet) if one and one in twins] for twins in TWINS
        ]
        self._twins = {index: group for group in groups for index in group}
        self._letters = Memo(self._decode, 4096)

    def read(self, image: Image, line: Rect) -> list[tuple[str, Rect]]:
        ink, borders = _ink(image, line)
        if not ink.any():
            return []
        box = _bounds(ink, line, 0, line.width)
        letters = self._letters(_cut_out(image, box))
        cuts = _cuts(ink, borders, letters, box.left - line.left, box)
        found = []
        for start, stop in pairwise([0, *cuts, line.width]):
            part = _bounds(ink, line, start, stop)
            if text := _text(self._letters(_cut_out(image, part)) if cuts else letters):
                found.append((text, part))
        return found

    def _decode(self, crop: Image) -> tuple[Letter, ...]:
        """The network names a character, or none, every 8 pixels; repeats count once (CTC)."""
        width = min(WIDEST, max(16, round(crop.width * HEIGHT / crop.height)))
        chances = self._network(crop.resize((width, HEIGHT), Resampling.BICUBIC))
        best = chances.argmax(axis=1)
        return tuple(
            Letter(
                self._alphabet[best[at]],
                (at + 0.5) / len(best),
                float(chances[at, self._twins.get(best[at], best[at])].sum()),
            )
            for at in np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0)).tolist()
        )


def _text(letters: tuple[Letter, ...]) -> str:
    chances = [letter.chance for letter in letters if letter.text != " "]
    text = " ".join("".join(letter.text for letter in letters).split())
    needed = SURE if len(text) > 1 else SURE_ALONE
    return text if text and np.mean(chances) >= needed else ""


def _ink(image: Image, line: Rect) -> tuple[Mask, Mask]:
    """The pixels of a line's text, and the columns where a border or another ground parts it."""
    pixels = np.asarray(image.crop(line)).astype(np.int16)
    # A column's ground is what lies above and below the text, so each button may have its own.
    around = np.sort(pixels[[0, min(1, line.height - 1), -1]], axis=0)[1]
    ground = np.median(pixels.reshape(-1, 3), axis=0)
    contrast = np.abs(pixels - ground).max(axis=2)
    ink = contrast > max(12, 0.3 * np.quantile(contrast, 0.98))
    borders = ink.all(axis=0)
    own = np.abs(pixels - around).max(axis=2) > 40
    wide = np.zeros_like(borders)
    for start, stop in runs(ink[0] & ink[-1]):
        wide[start:stop] = stop - start > line.height / 2
    ink[:, wide] = own[:, wide]
    ink[:, borders & ~wide] = False
    ink[ink.mean(axis=1) > 0.98] = False
    # Parts of the lines above and below reach in from the edges.
    bands = runs(ink.any(axis=1))
    for start, stop in bands:
        if (
            len(bands) > 1
            and (start == 0 or stop == line.height)
            and stop - start < line.height / 4
        ):
            ink[start:stop] = False
    return ink, borders


def _bounds(ink: Mask, line: Rect, start: int, stop: int) -> Rect:
    rows = np.flatnonzero(ink[:, start:stop].any(axis=1)) + line.top
    columns = np.flatnonzero(ink[:, start:stop].any(axis=0)) + line.left + start
    return Rect(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)


def _padding(box: Rect) -> int:
    return max(1, round(0.2 * box.height))


def _cut_out(image: Image, box: Rect) -> Image:
    """The text on a margin of its own ground. The same text gives the same crop wherever it is."""
    near = Rect(box.left - 1, box.top - 1, box.right + 1, box.bottom + 1)
    pixels = np.asarray(image.crop(near.clip(Rect(0, 0, *image.size))))
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    pad = _padding(box)
    crop = np.empty((len(pixels) + 2 * pad, pixels.shape[1] + 2 * pad, 3), np.uint8)
    crop[:] = np.median(rim, axis=0)
    crop[pad:-pad, pad:-pad] = pixels
    return fromarray(crop)


def _cuts(ink: Mask, borders: Mask, letters: tuple[Letter, ...], left: int, box: Rect) -> list[int]:
    """The columns at which one label ends and the next begins."""
    pad = _padding(box) + 1
    placed = [(left - pad + one.place * (box.width + 2 * pad), one.text) for one in letters]
    pitches = [
        (b - a) / (2 if _is_wide(first) else 1)
        for (a, first), (b, second) in pairwise(placed)
        if " " not in (first, second)
    ]
    pitch = np.clip(np.mean(pitches) if pitches else 0, 0.45 * box.height, 0.9 * box.height)
    cuts = []
    for (_, start), (stop, _) in pairwise(runs(np.asarray(ink.any(axis=0)))):
        before = [text for x, text in placed if x < (start + stop) / 2 and text != " "][-1:]
        # Full-width punctuation leaves most of its square empty.
        roomy = any(_is_wide(text) and not text.isalnum() for text in before)
        bordered = borders[start:stop].any() and not borders[start - 1 : stop + 1].all()
        if stop - start > (APART + 1.5 * roomy) * pitch or (bordered and stop - start > pitch):
            cuts.append(start)
    return cuts


def _is_wide(text: str) -> bool:
    return unicodedata.east_asian_width(text[0]) in "WF"
