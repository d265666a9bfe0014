"""Screens drawn with known text and pictures at known places."""

import re
import subprocess
from functools import cache

import pytest
from lxml import etree
from PIL import Image, ImageDraw, ImageFont

from opposable.core.geometry import Rect
from tests import needs

SANS, MONO, SERIF, CHINESE = (
    "DejaVu Sans",
    "DejaVu Sans Mono",
    "DejaVu Serif",
    "WenQuanYi Micro Hei",
)


@cache
def font(family, size):
    lister = needs.program("fc-list", "apt install fontconfig")
    listed = subprocess.check_output(
        [lister, "-f", "%{file}\n", f"{family}:weight=80:slant=0:width=100"], text=True
    )
    if not listed:
        pytest.skip(f"needs the font {family}: run .ci/install.d/desktop")
    return ImageFont.truetype(min(listed.splitlines()), size)


class Scene:
    def __init__(self, size=(640, 400), ground="#eeeeee"):
        self.image = Image.new("RGB", size, ground)
        self.draw = ImageDraw.Draw(self.image)
        self.truth = []

    def text(self, text, x, y, size=14, family=SANS, colour="black"):
        self.draw.text((x, y), text, colour, font(family, size))
        box = Rect(*map(round, self.draw.textbbox((x, y), text, font(family, size))))
        self.truth.append((text, box))
        return box

    def row(self, texts, x, y, gap, **style):
        for text in texts:
            x = self.text(text, x, y, **style).right + gap

    def button(self, text, x, y, size=14, family=SANS, fill="#dddddd", colour="black", pad=0.5):
        margin = round(pad * size)
        width = round(font(family, size).getlength(text))
        box = Rect(x, y, x + width + 2 * margin, y + round(1.9 * size))
        self.draw.rectangle((x, y, box.right - 1, box.bottom - 1), fill, "#777777")
        self.text(text, x + margin, y + round(0.35 * size), size, family, colour)
        return box

    def buttons(self, texts, x, y, gap=0, **style):
        boxes = []
        for text in texts:
            boxes.append(self.button(text, x, y, **style))
            x = boxes[-1].right + gap
        return boxes

    def missed(self, read):
        """The texts that were not read exactly, each by itself, at its own place."""
        return [
            text
            for text, box in self.truth
            if not any(text == seen and box.holds(where.centre) for seen, where in read)
        ]


def editor(size, family=SANS, ground="#eeeeee", colour="black", canvas=None):
    """A window with a menu bar, touching buttons, sentences, a table and a keypad."""
    scene = Scene(canvas or (46 * size, 24 * size), ground)
    style = {"size": size, "family": family, "colour": colour}
    gap = 2 * size if family == MONO else round(1.1 * size)
    scene.row(["File", "Edit", "View", "Go to", "Help"], size, size // 2, gap, **style)
    labels = ["New", "Open file", "Save as", "Don't save", "OK"]
    scene.buttons(labels, size, 3 * size, fill=ground, **style)
    scene.text("Hello, world. It is 10:45, and all is well.", size, 6 * size, **style)
    scene.text("Write to ada@example.com by 2027-01-01", size, round(7.4 * size), **style)
    scene.text("Total: $1,234.50 (3 items)", size, round(8.8 * size), **style)
    for place, row in enumerate([("Name", "Size", "Delete"), ("report 1.txt", "12 KB", "Delete")]):
        for column, text in enumerate(row):
            scene.text(text, (1 + 9 * column) * size, round((11 + 1.5 * place) * size), **style)
    for place, keys in enumerate(["789", "456", "123"]):
        scene.buttons(keys, size, (15 + 2 * place) * size, 1, fill=ground, pad=0.8, **style)
    return scene


def toolbar(size, family=SANS):
    """Touching buttons of different colours, an underlined link, and a calculator's keys."""
    scene = Scene((30 * size, 20 * size))
    x = size
    for text, fill, colour in [
        ("Cancel", "#eeeeee", "black"),
        ("Send", "#1a73e8", "white"),
        ("Later", "#cccccc", "black"),
    ]:
        x = scene.button(text, x, size, size, family, fill, colour).right
    link = scene.text("Forgot your password?", size, 4 * size, size, family, "#0000ee")
    scene.draw.line((link.left, link.bottom - 2, link.right, link.bottom - 2), "#0000ee")
    for place, keys in enumerate(["789/", "456*", "123-", "0%=+"]):
        scene.buttons(keys, size, (7 + 2 * place) * size, 1, size=size, family=family, pad=1.5)
    return scene


def chinese(size):
    scene = Scene((30 * size, 12 * size))
    style = {"size": size, "family": CHINESE}
    scene.row(["文件", "编辑", "查看", "帮助"], size, size, round(1.2 * size), **style)
    scene.buttons(["确定", "取消", "另存为"], size, 4 * size, 2, **style)
    scene.text("你好，世界。请输入用户名和密码", size, 7 * size, **style)
    scene.text("删除所有文件", size, 9 * size, **style)
    return scene


def corpus_screens():
    """Each screenshot, with the texts and bounds that the phone's own tree gives."""
    for path in sorted(needs.corpus("android").glob("*.png")):
        nodes = [
            (node.get("text"), Rect(*map(int, re.findall(r"-?\d+", node.get("bounds")))))
            for node in etree.parse(path.with_suffix(".xml")).iter()
            if node.get("text", "").strip() and node.get("bounds")
        ]
        yield path.stem, Image.open(path).convert("RGB"), nodes


def text_within(read, bounds):
    return " ".join(text for text, box in read if bounds.holds(box.centre))


def resized(image, scale):
    size = (round(image.width * scale), round(image.height * scale))
    return image.resize(size, Image.Resampling.LANCZOS)
