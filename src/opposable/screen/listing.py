"""A screen as text."""

from opposable.screen.element import Element, Screen


def quote(text: str) -> str:
    text = " ".join(text.split())
    return text if text[:1].isalpha() else f'"{text}"'


def describe(element: Element) -> str:
    number = "" if element.number is None else f"{element.number} "
    value = f" = {quote(element.value)}" if element.value else ""
    value += " = on" * ("checked" in element.states) + " = off" * ("unchecked" in element.states)
    return f"{number}{quote(element.label)}{value}"


def render(screen: Screen) -> str:
    return "\n".join([screen.tree.app.id, *map(describe, screen.elements)])


def render_found(screen: Screen, text: str) -> str:
    return "\n".join(x for x in render(screen).splitlines() if text.casefold() in x.casefold())


def shows(screen: Screen, text: str) -> bool:
    return text.casefold() in render(screen).casefold()
