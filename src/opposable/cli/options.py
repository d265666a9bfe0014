"""The options that commands share. They may stand before or after the command's name."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from opposable.core.context import Context
    from opposable.host.client import Client
    from opposable.host.messages import Switch

F = TypeVar("F", bound=Callable[..., Any])


def _keep(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        ctx.meta[f"opposable.{option.name}"] = value


def _kept(*names: str, **settings: Any) -> Callable[[F], F]:
    return click.option(*names, expose_value=False, callback=_keep, **settings)


def _devices(ctx: click.Context, option: click.Parameter, typed: str) -> list[str]:
    from opposable.transports.registry import platforms

    return [name for name in platforms() if name.startswith(typed)]


def config_option(command: F) -> F:
    return _kept("--config", metavar="FILE", help="Use this config file.")(command)


def debug_option(command: F) -> F:
    return _kept("--debug", is_flag=True, help="Keep a numbered screenshot of each step.")(command)


def common(command: F) -> F:
    """Adds --device, --config and --debug, which `client` and `context` then apply."""
    names = "android[:SERIAL], ios[:UDID], appium:NAME, desktop, browser, practice or file:PATH."
    device: Callable[[F], F] = _kept(
        "-d", "--device", metavar="NAME", help=names, shell_complete=_devices
    )
    return device(config_option(debug_option(command)))


def given(name: str) -> str:
    """The value of --device, --config or --debug; empty if absent."""
    return str(click.get_current_context().meta.get(f"opposable.{name}", ""))


def context() -> "Context":
    from opposable.core.context import Context

    return Context.current(given("config"))


def client(kind: str = "cli", limit: float | None = None) -> "Client":
    """Closed when the command ends."""
    from opposable.host.client import Client

    made = Client(context(), kind, given("device"), bool(given("debug")), limit)
    return click.get_current_context().with_resource(made)


def flip(switch: "Switch") -> None:
    """Reads no config: a broken one must not stand between the person and the stop."""
    from opposable.core.config import Config
    from opposable.core.context import Context
    from opposable.host.client import Client

    with Client(Context(Config(), dict(os.environ), ""), "cli") as person:
        person.flip(switch)


def echo_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.encode(value).decode())


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
