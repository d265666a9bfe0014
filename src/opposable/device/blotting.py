"""Paints over the places where a screenshot would show a secret."""

from typing import TYPE_CHECKING

from msgspec import Struct

from opposable.core.geometry import Rect, Size
from opposable.core.masking import Masker
from opposable.core.tree import Node, Role, Tree
from opposable.screen.element import Screen

if TYPE_CHECKING:
    from PIL.Image import Image


class Scene(Struct, frozen=True):
    """All that is known to be in view. A page shows around a dialog, yet may be in no tree."""

    screen: Screen | None = None
    page: Screen | None = None  # the last screen that had no dialog
    typed: bool = False  # a secret has been typed since

    def showing(self, screen: Screen | None) -> "Scene":
        if screen and not screen.dialog:
            return Scene(screen, screen)
        return Scene(screen, self.page, self.typed)

    def secrets(self, masker: Masker) -> list[Rect]:
        screen, page = self.screen, self.page
        if screen is None:
            return []
        places = _places(screen, masker)
        if screen.dialog and (self.typed or (page and _given_a_secret(page, masker))):
            places += _around_dialog(screen)
        return places


def picture_of(image: "Image", scene: Scene, masker: Masker, numbers: bool) -> bytes:
    from opposable.screen.picture import annotate, encode

    screen = scene.screen or Screen(Tree((), Size(*image.size)), ())
    if places := scene.secrets(masker):
        image = image.convert("RGB")  # a copy, since a transport may keep its own
    for place in places:
        image.paste("gray", place.scaled(image.width / screen.tree.size.width))
    return annotate(image, screen) if numbers else encode(image, screen.size)


def _places(screen: Screen, masker: Masker) -> list[Rect]:
    """By the tree, which also has what is covered and so not listed, but may show through."""

    def secret(text: str) -> bool:
        return bool(masker) and masker.text(text) != text

    def shows(node: Node) -> bool:
        name = "" if node.role in (Role.WINDOW, Role.DIALOG) else node.text
        return node.revealed or secret(f"{name}\0{node.value}")

    places = [node.bounds for node in screen.tree.walk() if shows(node)]
    return places + [
        one.bounds  # its text is in a description, or is spread over several nodes
        for one in screen.elements
        if secret("\0".join(one.texts)) and all(one.bounds.clip(box).empty for box in places)
    ]


def _given_a_secret(page: Screen, masker: Masker) -> bool:
    filled = any(one.role is Role.PASSWORD and one.value for one in page.elements)
    return filled or bool(_places(page, masker))


def _around_dialog(screen: Screen) -> list[Rect]:
    """A dialog's own bounds may be its backdrop's, so it is measured by what it holds."""
    whole = Rect(0, 0, *screen.tree.size)
    held = [one.bounds for one in screen.elements if one.point and one.role is not Role.STATUS]
    parts = [box for box in held if 2 * box.area < whole.area]
    left, top, right, bottom = Rect.around(parts or [Rect(0, 0, 0, 0)]).clip(whole)
    return [
        whole._replace(right=left),
        whole._replace(bottom=top),
        whole._replace(left=right),
        whole._replace(top=bottom),
    ]
