"""Screenshots for a model: small, in the public space, with the numbers drawn on."""

import io

from PIL import Image

from opposable.core.geometry import Size
from opposable.screen.element import Screen


def encode(image: Image.Image, size: Size) -> bytes:
    out = io.BytesIO()
    image.convert("RGB").resize(size).save(out, "JPEG")
    return out.getvalue()


def annotate(image: Image.Image, screen: Screen) -> bytes:
    return encode(image, screen.size)


def is_blank(image: Image.Image) -> bool:
    return len(image.getcolors(2) or "many") == 1
