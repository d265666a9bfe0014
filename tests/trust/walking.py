"""A random walk in which the screen changes between `look` and `do`, checked by ground truth.

A world names each control by a key that no client sees, and tells which keys really got each
touch and each text.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

from tests.screen.patching import apply

_TOUCHES = {"tap": "tap", "long_press": "hold"}


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)  # none is allowed
    refusals: list = field(default_factory=list)  # of valid steps

    def add(self, other):
        self.counts += other.counts
        self.faults += other.faults
        self.refusals += other.refusals


class Walk:
    def __init__(self, client, world, seed):
        self.client, self.world, self.random = client, world, random.Random(seed)
        self.tally = Tally()
        self._seed = seed
        self._listing = None  # as the answers so far have built it

    def take(self, steps):
        for _ in range(steps):
            self.step()
        return self.tally

    def step(self):
        world, chance, counts = self.world, self.random, self.tally.counts
        seen = self._look()
        choices, focus = list(self._choices(seen.screen)), world.focus()
        changes = [world.disturb(chance) for _ in range(chance.choice((0, 1, 1, 1, 2, 3)))]
        if chance.random() < 0.1:  # another reading, of which the client sees only a part
            self.client.look(find="mug")
        counts["steps"] += 1
        if not choices or chance.random() < 0.08:
            self._do({"action": "scroll", "value": chance.choice(("up", "down"))})
            return
        fields = [choice for choice in choices if choice[0].role == "field"]
        focused = [choice for choice in fields if choice[1] == focus]
        kinds = {"tap": choices, "long_press": choices, "type": fields, "keys": focused}
        odds = [odds * bool(some) for odds, some in zip((9, 1, 5, 8), kinds.values(), strict=True)]
        kind = chance.choices(list(kinds), odds)[0]
        element, key = chance.choice(kinds[kind])
        target = chance.choice([{"element": element.number}] * 9 + [{"at": element.point}])
        valid = world.reachable(key) and key[-1] in seen.text
        if kind == "keys":
            target, valid = {}, valid and world.focus() == key
        valid &= "at" not in target
        step = {"action": kind if kind in _TOUCHES else "type", **target}
        if kind not in _TOUCHES:
            step["value"] = f"{chance.choice(('mug', 'a b', '7'))}{counts['steps']}"

        world.received()
        old = world.content(key)
        answer = self._do(step)
        received = world.received()
        fault, done = _judged(step, key, received, old, world.content(key))
        story = (
            f"seed {self._seed}, step {counts['steps']}: {step} meant {key}, after {changes}, "
            f"and {received} got it\n{seen.text}\n--\n{answer.text}"
        )
        counts.update({"valid": valid, "landed": done, "refused": not done, kind: done})
        # A field that was touched and then took no text has failed, and is not just refused.
        if fault or answer.steps[0].outcome != (
            "ok" if done else "failed" if received else "refused"
        ):
            self._fault(fault or "misreported", story)
        elif valid and not done:
            self.tally.refusals.append(story)

    def _look(self):
        seen = self.client.look()
        if self._listing is not None and self._listing != _screen_of(seen.text):
            self._fault("wrong diff", f"seed {self._seed}\n{self._listing}\n--\n{seen.text}")
        self._listing = _screen_of(seen.text)
        return seen

    def _choices(self, screen):
        for element in screen.elements:
            if element.number and element.point and "scrollable" not in element.states:
                key = self.world.key_at(*(edge * screen.scale for edge in element.point))
                if key:
                    yield element, key

    def _do(self, step):
        answer = self.client.do([step], check=False)
        said = answer.text.partition("\n")[2]
        told = _screen_of(said.removeprefix("\n".join(filter(None, answer.problem or ()))).strip())
        self._listing = told if answer.whole else apply(self._listing, told)
        self.tally.counts["diffs"] += not answer.whole
        return answer

    def _fault(self, kind, story):
        self.tally.counts[kind] += 1
        self.tally.faults.append(f"{kind}: {story}")


def _judged(step, key, received, old, new):
    """The fault, if any, and whether the step was really done."""
    touches = [kind for kind, _ in received if kind != "text"]
    if any(other != key for _, other in received):
        return "wrong element", False
    if len(touches) > 1:
        return "sent twice", False
    if step["action"] in _TOUCHES:
        return "", touches == [_TOUCHES[step["action"]]]
    text = step["value"]
    if new.count(text) > old.count(text) + 1:
        return "sent twice", False
    at_the_focus = not {"element", "at"} & set(step)
    return "", new != old and (
        new.replace(text, "", 1) in (old, "") if at_the_focus else new == text
    )


def _screen_of(text):
    return "\n".join(line for line in text.splitlines() if not line.startswith("! "))
