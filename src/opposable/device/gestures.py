"""Turns a step and its targets into one primitive."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from opposable.core.addresses import web_scheme
from opposable.core.context import Context
from opposable.core.geometry import Point, Rect
from opposable.core.steps import Action, Step
from opposable.core.tree import Node, Role
from opposable.device import eyes
from opposable.device.aiming import Aim
from opposable.device.files import working_file
from opposable.screen.element import Screen
from opposable.transports import primitives as p
from opposable.transports.keys import parse_chord
from opposable.transports.settings import parse_setting

_WAYS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
# The share of an area that a finger crosses. What is left keeps it off the edges, where the
# system has gestures of its own, and leaves some of the old content in view.
_REACH = 0.7
# A host of one word would take deep links such as tel:123 for addresses.
_WEB_ADDRESS = re.compile(r"(?P<host>localhost|\[::1\]|[\w-]+(\.[\w-]+)+)(?P<port>:\d+)?([/?#]|$)")


class Plan(Struct, frozen=True):
    step: Step
    screen: Screen
    context: Context
    target: Aim | None = None
    to: Aim | None = None

    @property
    def value(self) -> str:
        return self.step.value or ""

    @property
    def aim(self) -> Aim:
        return self.target or Aim(eyes.front(self.screen).centre)


def primitive_for(plan: Plan) -> p.Primitive:
    return _PRIMITIVES[plan.step.action](plan)


def _scroll(plan: Plan) -> p.Primitive:
    across, down = _WAYS[plan.value]
    node = _scroller(plan, vertical=bool(down))
    return p.Scroll(*_stroke(plan, node.bounds if node else None, -across, -down), node)


def _swipe(plan: Plan) -> p.Primitive:
    if plan.to:
        ends = plan.aim.point, plan.to.point
    elif plan.target:
        ends = _flick(plan, plan.target)
    else:
        ends = _stroke(plan, None, *_WAYS[plan.value])
    return p.Swipe(*ends, plan.step.seconds) if plan.step.seconds else p.Swipe(*ends)


def _flick(plan: Plan, target: Aim) -> tuple[Point, Point]:
    """The finger starts on the target, and goes most of the way to the edge."""
    across, down = _WAYS[plan.value]
    x, y = target.point
    _, usual_end = _stroke(plan, None, across, down)
    element = target.element
    if element and target.direct and element.bounds.width > abs(usual_end.x - x):
        x -= across * element.bounds.width // 3
    area = _reachable(plan.screen, None)
    if across:
        edge = area.right - 1 if across > 0 else area.left
        return Point(x, y), Point(x + (edge - x) * 9 // 10, y)
    edge = area.bottom - 1 if down > 0 else area.top
    return Point(x, y), Point(x, y + (edge - y) * 9 // 10)


def _drag(plan: Plan) -> p.Primitive:
    ends = plan.aim.point, (plan.to or plan.aim).point
    return p.Drag(*ends, plan.step.seconds) if plan.step.seconds else p.Drag(*ends)


def _pinch(plan: Plan) -> p.Primitive:
    element = plan.aim.element
    area = _reachable(plan.screen, element.bounds if element and plan.aim.direct else None)
    return p.Pinch(area, plan.value == "out")


def _set(plan: Plan) -> p.Primitive:
    name, value = parse_setting(plan.value)
    if name == "media":
        value = str(_outgoing(plan, value))
    return p.Set(name, value, plan.step.app)


def _outgoing(plan: Plan, name: str) -> Path:
    """A person's own flow names files beside itself, wherever it is run from."""
    return working_file(name, plan.context, confined=not plan.step.literal)


def _open(plan: Plan) -> p.Primitive:
    url = plan.value.strip()
    if bare := _WEB_ADDRESS.match(url):
        url = f"{web_scheme(bare['host'], bare['port'])}://{url}"
    return p.Open(url)


def _scroller(plan: Plan, vertical: bool) -> Node | None:
    """The innermost one around the target; with none, the largest that can go that way."""
    front = eyes.front(plan.screen)
    nodes = [
        node
        for node in plan.screen.tree.walk()
        if node.scrollable and not node.covered and not node.bounds.clip(front).empty
        if not plan.screen.dialog or node.bounds.clip(front) == node.bounds
    ]
    if plan.target:
        if plan.target.node and plan.target.node.scrollable:
            return plan.target.node
        around = [node for node in nodes if node.bounds.holds(plan.target.point)]
        fitting = [node for node in around if _goes(node, vertical)] or around
        return min(reversed(fitting), key=lambda node: node.bounds.area, default=None)
    fitting = [node for node in nodes if _goes(node, vertical)]
    return max(reversed(fitting), key=lambda node: node.bounds.clip(front).area, default=None)


def _goes(node: Node, vertical: bool) -> bool:
    """Most trees don't say which way a node scrolls; children that all stand in one row do."""
    if node.beyond:
        return bool(re.search("above|below" if vertical else "left|right", node.beyond))
    tops = {child.bounds.top for child in node.children}
    in_a_row = len(tops) == 1 and len({child.bounds.left for child in node.children}) > 1
    return not (vertical and (in_a_row or "Horizontal" in node.kind))


def _reachable(screen: Screen, bounds: Rect | None) -> Rect:
    """Less the keyboard, where a swipe would type."""
    area = eyes.front(screen)
    area = area.clip(bounds) if bounds and not area.clip(bounds).empty else area
    for node in screen.tree.walk() if screen.tree.keyboard else ():
        if node.role is Role.KEYBOARD and area.top < node.bounds.top < area.bottom:
            return area._replace(bottom=node.bounds.top)
    if screen.tree.keyboard and not any(n.role is Role.KEYBOARD for n in screen.tree.walk()):
        upper = area.clip(Rect(0, 0, screen.tree.size.width, screen.tree.size.height // 2))
        return area if upper.empty else upper
    return area


def _stroke(plan: Plan, bounds: Rect | None, across: int, down: int) -> tuple[Point, Point]:
    area = _reachable(plan.screen, bounds)
    x, y = area.centre
    if plan.target and area.holds(plan.target.point):
        x, y = (plan.target.point.x, y) if down else (x, plan.target.point.y)
    dx, dy = int(across * area.width * _REACH / 2), int(down * area.height * _REACH / 2)
    return Point(x - dx, y - dy), Point(x + dx, y + dy)


_PRIMITIVES: dict[Action, Callable[[Plan], p.Primitive]] = {
    Action.TAP: lambda plan: p.Tap(plan.aim.point, plan.aim.node, plan.step.times),
    Action.DOUBLE_TAP: lambda plan: p.Tap(plan.aim.point, plan.aim.node, 2),
    Action.LONG_PRESS: lambda plan: p.LongPress(plan.aim.point, plan.aim.node),
    Action.HOVER: lambda plan: p.Hover(plan.aim.point, plan.aim.node),
    Action.DRAG: _drag,
    Action.UPLOAD: lambda plan: p.Upload(
        _outgoing(plan, plan.value), plan.aim.point, plan.aim.node
    ),
    Action.PRESS: lambda plan: parse_chord(plan.value, plan.step.times),
    Action.SCROLL: _scroll,
    Action.SWIPE: _swipe,
    Action.PINCH: _pinch,
    Action.LAUNCH: lambda plan: p.Launch(plan.value, plan.step.arguments),
    Action.STOP: lambda plan: p.Stop(plan.value),
    Action.RESET: lambda plan: p.Reset(plan.value),
    Action.INSTALL: lambda plan: p.Install(working_file(plan.value, plan.context, confined=False)),
    Action.OPEN: _open,
    Action.SET: _set,
}
