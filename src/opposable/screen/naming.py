"""Gives each part the best name there is: its own, its id's, its neighbour's, or its place."""

from collections.abc import Sequence

from opposable.core.geometry import Rect
from opposable.core.tree import Role
from opposable.screen.layout import side_by_side
from opposable.screen.parts import FIELDS, Part
from opposable.screen.words import JOINT, distinct, id_words

ICON, AREA = "icon", "area"
# What a toggle shows of its state, in the languages with the most phones. It is never a name.
_STATE_WORDS = frozenset(
    "on off checked unchecked enabled disabled activado desactivado ativado desativado activé"
    " désactivé an ein aus вкл вкл. выкл выкл. включено отключено 开 关 开启 关闭 已开启 已关闭"
    " 開啟 關閉 オン オフ 켜짐 꺼짐".split()
)
_LONGEST_CAPTION = 40
_REACH = 4  # how many parts away a neighbour is looked for


def is_state_word(text: str) -> bool:
    return text.casefold() in _STATE_WORDS


def name(parts: list[Part], screen: Rect) -> list[Part]:
    """Sets each label, and drops the texts that only repeat one."""
    for part in parts:
        _name_by_own_texts(part)
    spent: set[Part] = set()
    for place, part in enumerate(parts):
        if part.control and not part.label:
            _name_by_surroundings(parts, place, screen, spent)
    for place, part in enumerate(parts):
        if part.plain and _repeats(parts, place, spent):
            spent.add(part)
    return [part for part in parts if part not in spent and (part.label or not part.plain)]


def place_name(box: Rect, screen: Rect) -> str:
    x, y = box.centre
    down = ("top", "", "bottom")[min(2, max(0, 3 * y // max(1, screen.height)))]
    across = ("left", "", "right")[min(2, max(0, 3 * x // max(1, screen.width)))]
    return f"{down} {across}".strip() or "centre"


def caption_of(box: Rect, text: Rect) -> bool:
    """Whether a text stands where a form puts the name of the input at `box`."""
    if side_by_side(box, text):
        return text.left < box.left
    over = text.left < box.right and box.left < text.right
    return over and text.top <= box.top <= text.bottom + 1.5 * text.height


def _name_by_own_texts(part: Part) -> None:
    if not part.stateful:
        part.texts = distinct(part.texts)
        part.label = JOINT.join(part.texts)
        return
    if part.role is Role.SELECT and part.value is None and len(part.texts) > part.own:
        part.value = part.texts.pop(part.own)  # a spinner shows its choice as a child
    # A name that stays is all that a field or a toggle is known by: the rest follows its state.
    part.texts = list(dict.fromkeys(part.texts))
    names = (text for text in part.texts if part.role in FIELDS or not is_state_word(text))
    part.label = next(names, "")
    if part.label:
        part.texts.sort(key=lambda text: text != part.label)


def _name_by_surroundings(parts: list[Part], place: int, screen: Rect, spent: set[Part]) -> None:
    part = parts[place]
    box, by_id = part.spot.box, id_words(part.spot.node.id)
    nearby = parts[max(0, place - _REACH) : place + _REACH + 1]
    neighbour = None
    if part.stateful:
        neighbour = _beside(part, [one for one in nearby if one not in spent])
        # What stands above a field may be an error that comes and goes, so its id is safer.
        if not neighbour and place and not (by_id and part.role in FIELDS):
            above = parts[place - 1]
            title = parts[max(0, place - 2)]
            if (
                part.role is Role.SLIDER
                and title.plain
                and side_by_side(title.spot.box, above.spot.box)
            ):
                above = title  # the line above a slider ends with its amount
            if above.plain and above not in spent and caption_of(box, above.spot.box):
                neighbour = above
    elif not by_id:
        neighbour = _under(part, nearby)
    if neighbour and (part.role not in FIELDS or len(neighbour.label) <= _LONGEST_CAPTION):
        part.label = neighbour.texts[0]
        if neighbour.plain and neighbour.label == part.label:
            part.texts.insert(0, part.label)
            spent.add(neighbour)
    elif by_id or part.role in FIELDS:
        part.label = by_id
    else:
        part.bare = True
        if not part.stateful:
            part.label = ICON if 50 * box.area < screen.area else AREA


def _beside(part: Part, nearby: Sequence[Part]) -> Part | None:
    """The first text on the same line, or the title of the row that a toggle ends."""
    box, field = part.spot.box, part.role in FIELDS
    named = [one for one in nearby if one.texts and one.label and not is_state_word(one.label)]
    level = [one for one in named if one.plain and side_by_side(box, one.spot.box)]
    left = [one for one in level if one.spot.box.left < box.left]
    if field:
        return max(left, key=lambda one: one.spot.box.left, default=None)
    for one in reversed(named):
        if one.control and one.spot.holds(part.spot) and not one.stateful:
            return one
    right = [one for one in level if box.right <= one.spot.box.left + 2 <= box.right + box.width]
    if part.role is not Role.SLIDER and right and not (left and part.role is Role.SWITCH):
        return right[0]
    if left:
        # A summary may be level with the toggle while its title is just above.
        edge = max(left, key=lambda one: one.spot.box.left).spot
        column = [one for one in named if one.plain and one.spot.parent is edge.parent]
        stacked = [one for one in column if one.spot.box.left == edge.box.left]
        if edge.parent and not edge.parent.holds(part.spot) and stacked:
            return stacked[0]
        return left[0]
    return level[0] if level else None


def _under(part: Part, nearby: Sequence[Part]) -> Part | None:
    """The caption of an icon, when the two are all that their parent holds."""
    parent, box = part.spot.parent, part.spot.box
    mates = [one for one in nearby if one is not part and parent and parent.holds(one.spot)]
    if len(mates) != 1 or not (mates[0].plain and mates[0].texts):
        return None
    text = mates[0].spot.box
    centred = abs(text.centre.x - box.centre.x) <= box.width // 4
    return mates[0] if centred and box.top <= text.top <= box.bottom + text.height else None


def _repeats(parts: list[Part], place: int, spent: set[Part]) -> bool:
    """A form's caption, or a group's name that what it holds says again."""
    part = parts[place]
    inside = [one.label for one in parts[place + 1 : place + 9] if part.spot.holds(one.spot)]
    if place and parts[place - 1].label == part.label and parts[place - 1] not in spent:
        before = parts[place - 1]
        if before.plain and not before.spot.box.clip(part.spot.box).empty:
            return True
    if inside and (part.label in inside or part.label == " ".join(inside)):
        return True
    return any(
        one.stateful and one.label == part.label and one.texts and one not in spent
        for one in parts[max(0, place - 1) : place + 3]
    )
