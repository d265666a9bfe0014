"""`do` and `query` as every door offers them: the host's part, and the flows above it."""

from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from opposable.core.errors import UsageError
from opposable.core.records import Answer
from opposable.core.steps import Action, Step
from opposable.host.client import Client, Ticket

TOPICS = (
    "devices",
    "apps",
    "app",
    "element",
    "clipboard",
    "logs",
    "crashes",
    "network",
    "history",
    "notes",
    "flows",
)


def do(
    client: Client,
    steps: Sequence[Step],
    device: str = "",
    reason: str = "",
    ticket: Ticket | None = None,
) -> Answer:
    answers: list[Answer] = []
    for is_flow, group in groupby(steps, lambda step: step.action is Action.FLOW):
        for some in [[step] for step in group] if is_flow else [list(group)]:
            if is_flow:
                from opposable.flows.library import run_saved

                answers.append(run_saved(client, some[0], device, ticket))
            else:
                answers.append(client.do(some, device, reason, ticket))
            if not answers[-1].ok:
                return _joined(answers)
    return _joined(answers)


def query(
    client: Client,
    what: str,
    about: str = "",
    device: str = "",
    reason: str = "",
    ticket: Ticket | None = None,
) -> Answer:
    what = what.strip().lower()
    if what not in TOPICS:
        raise UsageError(f"There is no query {what!r}.", f"Use one of {', '.join(TOPICS)}.")
    if what == "flows":
        from opposable.flows.library import list_saved

        return Answer(list_saved(client.context, about))
    return client.query(what, about, device, reason, ticket)


def _joined(answers: list[Answer]) -> Answer:
    return replace(
        answers[-1],
        text="\n".join(answer.text for answer in answers),
        whole=any(answer.whole for answer in answers),
        steps=tuple(step for answer in answers for step in answer.steps),
    )
