"""What changed between two listings."""

from difflib import ndiff

from opposable.screen.element import Screen
from opposable.screen.listing import render


def diff(before: Screen, after: Screen) -> str:
    lines = ndiff(render(before).splitlines(), render(after).splitlines())
    return "\n".join(line for line in lines if line[0] in "+-")
