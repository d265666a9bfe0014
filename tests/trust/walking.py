"""A random walk in which the screen changes between `look` and `do`, checked by ground truth.

A world names each control by a key that no client sees, and tells which keys were really tapped.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

from tests.screen.patching import apply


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
        choices = list(self._choices(seen.screen))
        changes = [world.disturb(chance) for _ in range(chance.choice((0, 1, 1, 1, 2, 3)))]
        if chance.random() < 0.1:  # another reading, of which the client sees only a part
            self.client.look(find="mug")
        counts["steps"] += 1
        if not choices or chance.random() < 0.08:
            self._do({"action": "scroll", "value": chance.choice(("up", "down"))})
            return
        element, key = chance.choice(choices)
        target = chance.choice([{"element": element.number}] * 9 + [{"at": element.point}])
        valid = "element" in target and world.reachable(key) and key[-1] in seen.text
        world.taps()
        answer = self._do({"action": "tap", **target})
        taps = world.taps()
        story = (
            f"seed {self._seed}, step {counts['steps']}: {target} meant {key}, after {changes}, "
            f"and tapped {taps}\n{seen.text}\n--\n{answer.text}"
        )
        counts.update(valid=valid, landed=bool(taps), refused=not taps)
        if set(taps) - {key}:
            self._fault("wrong element", story)
        elif len(taps) > 1:
            self._fault("sent twice", story)
        elif answer.steps[0].outcome != ("ok" if taps else "refused"):
            self._fault("misreported", story)
        elif valid and not taps:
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


def _screen_of(text):
    return "\n".join(line for line in text.splitlines() if not line.startswith("! "))
