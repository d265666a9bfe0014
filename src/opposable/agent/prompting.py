"""The words that the model is given, which stand in `prompts/`."""

import platform
import time
from importlib.resources import files


def prompt(name: str, **facts: str) -> str:
    return (files("opposable.agent") / "prompts" / f"{name}.md").read_text("utf-8").format(**facts)


def instructions(folder: str) -> str:
    """Nothing in them changes within a day, so a provider can cache them."""
    today = time.strftime("%A %Y-%m-%d")
    return prompt("agent", today=today, system=platform.system(), folder=folder)
