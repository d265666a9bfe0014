"""Shares a plan's flows among devices: each takes the next flow as soon as it is free."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Protocol

from opposable.core.context import Context
from opposable.core.errors import UsageError
from opposable.core.records import Outcome
from opposable.flows.memory import Memory
from opposable.flows.parser import Flow
from opposable.flows.playing import Player, Result, with_secrets
from opposable.flows.runner import Line
from opposable.flows.stage import Settings
from opposable.flows.workspace import Plan
from opposable.host.client import Client


class Audience(Protocol):
    """Called from each device's thread."""

    def begun(self, flow: Flow) -> None: ...
    def step(self, line: Line) -> None: ...
    def ended(self, result: Result) -> None: ...


def default_device(context: Context, flows: Sequence[Flow]) -> str:
    return context.config.device or ("browser" if all(flow.web for flow in flows) else "")


class Suite:
    def __init__(self, plan: Plan, settings: Settings, audience: Audience) -> None:
        self.memory = Memory()
        self._plan, self._settings, self._audience = plan, settings, audience
        self._waiting = deque([tuple(plan.ordered), *((flow,) for flow in plan.free)])
        self._results: dict[object, Result] = {}
        self._stopped = threading.Event()

    @property
    def results(self) -> list[Result]:
        """One for every flow, in the plan's order."""
        why = "the run was stopped" if self._stopped.is_set() else "no device was left"
        return [self._results.get(flow.path) or _unrun(flow, why) for flow in self._plan.flows]

    def run(self, context: Context, devices: Sequence[str], debug: bool = False) -> None:
        """Every device is leased before any flow begins."""
        context = with_secrets(context, self._settings.env)
        if len(set(devices)) < len(devices):
            raise UsageError("A device is named twice.", "Tell them apart, like practice:2.")
        with ExitStack() as stack:
            players = []
            for shard, device in enumerate(devices):
                client = stack.enter_context(Client(context, "flow", device, debug))
                players.append(Player(client, client.lease(), self._settings, self.memory, shard))
                stack.callback(players[-1].close)
            pool = stack.enter_context(ThreadPoolExecutor(len(players)))
            try:
                for work in [pool.submit(self._work, player) for player in players]:
                    work.result()
            except BaseException:
                self._stopped.set()
                for player in players:
                    player.cancel()
                raise

    def _work(self, player: Player) -> None:
        while not self._stopped.is_set():
            try:
                flows = self._waiting.popleft()
            except IndexError:
                return
            for place, flow in enumerate(flows):
                self._audience.begun(flow)
                result = self._keep(player.play(flow, self._audience.step))
                if result.outcome is Outcome.STOPPED:
                    self._stopped.set()
                # Left to go on, a lost device would fail all the flows that the others could run.
                if self._stopped.is_set() or (result.lost and not player.answers()):
                    return
                if result.outcome is not Outcome.OK and not self._plan.carry_on:
                    for later in flows[place + 1 :]:
                        self._keep(_unrun(later, f"{flow.name} failed before it"))
                    break

    def _keep(self, result: Result) -> Result:
        self._results[result.path] = result
        self._audience.ended(result)
        return result


def _unrun(flow: Flow, why: str) -> Result:
    return Result(flow.path, flow.name, Outcome.REFUSED, f"Not run: {why}.")
