import random

import pytest
from PIL import Image, ImageDraw

from opposable.core.errors import UsageError
from opposable.core.geometry import Rect
from opposable.vision.template import find_picture
from tests.vision.scenes import Scene, corpus_screens, resized


@pytest.fixture
def find(tmp_path):
    def find(screen, picture, name="picture.png"):
        picture.save(tmp_path / name)
        return find_picture(screen, tmp_path / name)

    return find


def icon(body="#d03020", mark="white"):
    """With a transparent ground, and smooth edges."""
    large = Image.new("RGBA", (192, 192))
    draw = ImageDraw.Draw(large)
    draw.polygon([(96, 8), (184, 170), (8, 170)], body)
    draw.rectangle((86, 66, 106, 120), mark)
    draw.ellipse((84, 132, 108, 156), mark)
    return large.reduce(4)


def put(screen, picture, x, y):
    screen.paste(picture, (x, y), picture)
    return Rect(x, y, x + picture.width, y + picture.height)


def same_places(found, wanted):
    return len(found) == len(wanted) and all(
        any(
            abs(one.centre.x - box.centre.x) + abs(one.centre.y - box.centre.y) < 7 for one in found
        )
        for box in wanted
    )


@pytest.mark.parametrize("scale", [0.34, 0.6, 1, 1.25, 2, 3])
def test_a_crop_is_found_at_any_scale(find, scale):
    scene = Scene((260, 180), "#f4f0e0")
    scene.text("Some other things", 10, 10)
    put(scene.image, icon("#2050d0"), 20, 90)
    box = put(scene.image, icon(), 171, 83)
    assert same_places(
        find(resized(scene.image, scale), scene.image.crop(box)), [box.scaled(scale)]
    )


@pytest.mark.parametrize("scale", [0.75, 1, 1.5])
def test_a_button_that_differs_by_one_character_is_not_it(find, scale):
    scene, others = Scene((420, 60)), Scene((420, 60))
    boxes = scene.buttons(["Item 8", "Item 3", "Item 5", "Item 3"], 9, 9, 20)
    others.buttons(["Item 8", "Item 9", "Item 5", "Stem 3"], 9, 9, 20)
    picture = scene.image.crop(boxes[1])
    wanted = [boxes[1].scaled(scale), boxes[3].scaled(scale)]
    assert same_places(find(resized(scene.image, scale), picture), wanted)
    assert find(resized(others.image, scale), picture) == []


def test_every_copy_is_found_and_the_exact_one_comes_first(find):
    screen = Image.new("RGB", (520, 220), "white")
    boxes = [put(screen, icon("#c03828"), 60 * (n % 8), 60 * (n // 8)) for n in range(20)]
    exact = put(screen, icon(), 400, 150)
    found = find(screen, screen.crop(exact))
    assert same_places(found, [*boxes, exact]) and same_places(found[:1], [exact])


def test_a_sprite_is_found_on_a_busy_ground(find):
    noise = Image.frombytes("RGB", (40, 30), random.Random(1).randbytes(3600))
    screen = noise.resize((400, 300), Image.Resampling.BICUBIC)
    assert find(screen, icon()) == []
    boxes = [put(screen, icon(), 30, 200), put(screen, resized(icon(), 1.5), 250, 40)]
    assert same_places(find(screen, icon()), boxes)


@pytest.mark.parametrize(("colour", "ground"), [("black", "#ffe080"), ("white", "#203040")])
def test_an_icon_of_one_colour_is_found_by_its_outline(find, colour, ground):
    screen = Image.new("RGB", (300, 120), ground)
    picture = icon(colour, (0, 0, 0, 0))
    put(screen, icon(colour, colour), 20, 30)
    ImageDraw.Draw(screen).rectangle((100, 20, 170, 90), colour)
    box = put(screen, picture, 220, 40)
    assert same_places(find(screen, picture), [box])


def test_a_jpeg_of_the_whole_screen_matches_it(find):
    scene = Scene((200, 100))
    put(scene.image, icon(), 20, 20)
    assert same_places(find(scene.image, scene.image, "whole.jpg"), [Rect(0, 0, 200, 100)])
    assert find(Image.new("RGB", (1, 1)), scene.image) == []


def test_controls_of_real_phones_are_found_on_shrunk_screenshots_only_where_they_are(find):
    screens = [(resized(image, 0.4), image, nodes) for _, image, nodes in corpus_screens()]
    for place, (shrunk, image, nodes) in enumerate(screens):
        box = nodes[-1][1]
        assert same_places(find(shrunk, image.crop(box)), [box.scaled(0.4)])
        assert find(screens[place - 1][0], image.crop(box)) == []


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "no picture at"),
        (lambda path: path.mkdir(), "no picture at"),
        (lambda path: path.write_text("hello"), "not a picture"),
        (lambda path: (icon().save(path), path.write_bytes(path.read_bytes()[:200])), "damaged"),
        (lambda path: Image.new("1", (5000, 5000)).save(path), "over 16 megapixels"),
        (lambda path: Image.new("1", (14000, 14000)).save(path), "over 16 megapixels"),
        (lambda path: icon().resize((3, 30)).save(path), "under 6 pixels"),
        (lambda path: Image.new("RGB", (30, 30), "red").save(path), "flat colour"),
        (lambda path: Image.new("RGBA", (30, 30)).save(path), "flat colour"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, make, message):
    make(tmp_path / "bad.png")
    with pytest.raises(UsageError, match=message):
        find_picture(Image.new("RGB", (100, 100)), tmp_path / "bad.png")
