"""A screen as it may be shown: secrets masked, in text and data."""

from msgspec.structs import replace

from opposable.core.credentials import mask_credentials
from opposable.core.masking import Masker
from opposable.core.records import ElementView, ScreenView
from opposable.screen.element import Element, Screen


def masked(screen: Screen, masker: Masker) -> Screen:
    """Before any text is cut or quoted, which would hide a secret from the masker."""
    app = masker.within(screen.tree.app)
    if "=" in app.url or "@" in app.url:
        app = replace(app, url=mask_credentials(app.url))
    if app != screen.tree.app:
        screen = replace(screen, tree=replace(screen.tree, app=app))
    if not masker or not _holds_secret(masker, *screen.elements):
        return screen
    return replace(screen, elements=tuple(_masked(one, masker) for one in screen.elements))


def view_of(screen: Screen, device: str) -> ScreenView:
    elements = tuple(
        ElementView(
            one.number,
            one.role,
            one.label,
            one.value,
            one.states,
            one.bounds.scaled(1 / screen.scale),
            one.point and screen.to_public(one.point),
        )
        for one in screen.elements
    )
    return ScreenView(device, screen.tree.app.id, screen.size, screen.scale, elements)


def _holds_secret(masker: Masker, *elements: Element) -> bool:
    text = "\0".join(f"{one.label}\0{one.value}\0{' '.join(one.texts)}" for one in elements)
    return masker.text(text) != text


def _masked(element: Element, masker: Masker) -> Element:
    return replace(
        element,
        label=masker.text(element.label),
        value=masker.within(element.value),
        texts=masker.within(element.texts),
        row=masker.within(element.row),
    )
