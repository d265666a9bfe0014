"""Prints the milliseconds that GTK's file dialog takes to accept a name, with no tool in the way.

It runs on the system's Python, which has PyGObject.
"""

import sys
import time

import gi

gi.require_version("Atspi", "2.0")
from gi.repository import Atspi  # noqa: E402

FRAME = 1 / 60


def below(item):
    yield item
    for index in range(item.get_child_count()):
        yield from below(item.get_child_at_index(index))


def has(item, state):
    item.clear_cache()
    return item.get_state_set().contains(state)


def main(name):
    items = below(Atspi.get_desktop(0))
    dialog = list(below(next(one for one in items if one.get_role() == Atspi.Role.FILE_CHOOSER)))
    field = next(one for one in dialog if has(one, Atspi.StateType.FOCUSED))
    save = next(one for one in dialog if has(one, Atspi.StateType.IS_DEFAULT))
    started = time.perf_counter()
    assert has(field, Atspi.StateType.FOCUSED)
    Atspi.generate_keyboard_event(0, name, Atspi.KeySynthType.STRING)
    while name not in Atspi.Text.get_text(field, 0, -1) or not has(save, Atspi.StateType.SENSITIVE):
        time.sleep(0.002)
    time.sleep(FRAME)
    assert has(save, Atspi.StateType.SENSITIVE)
    print(1000 * (time.perf_counter() - started))


if __name__ == "__main__":
    main(sys.argv[1])
