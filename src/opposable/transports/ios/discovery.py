"""Which simulators and iPhones there are, and which one a name means."""

from contextlib import closing, suppress

from opposable.core.context import Context
from opposable.core.errors import OpposableError, UsageError
from opposable.core.records import DeviceInfo
from opposable.transports.ios.simctl import Listed, Simctl
from opposable.transports.webdriver.wire import Wire

_MOST_SHUT_DOWN = 3  # Xcode comes with dozens


def list_devices(context: Context) -> list[DeviceInfo]:
    simulators = _simulators(context)
    found = [DeviceInfo(f"ios:{s.udid}", _title(s), phone=True) for s in simulators if s.booted]
    for name, url in context.config.ios.wda.items():
        if not any(one.udid == name for one in simulators):
            problem = silence_of(url)
            found.append(DeviceInfo(f"ios:{name}", "iPhone", not problem, not problem, problem))
    spare = [one for one in simulators if one.name.startswith("iPhone")][-_MOST_SHUT_DOWN:]
    return found or [DeviceInfo(f"ios:{s.udid}", f"{_title(s)}, boots on first use") for s in spare]


def full_address(address: str, context: Context) -> str:
    """A simulator may also be named as Xcode names it, like `iPhone 16`."""
    named = context.config.ios.wda
    if address in named:
        return address
    if not address:
        booted = [one.udid for one in _simulators(context) if one.booted]
        choices = list(dict.fromkeys([*booted, *named]))
        if len(choices) == 1:
            return choices[0]
        names = ", ".join(one.name for one in list_devices(context))
        raise UsageError(
            "There are several iPhones." if choices else "No simulator is booted.",
            f"Name one: {names}." if names else "docs/ios.md shows how to add an iPhone.",
        )
    simulators = Simctl(context).simulators()
    fitting = [
        s for s in simulators if address.casefold() in (s.udid.casefold(), s.name.casefold())
    ]
    fitting = [one for one in fitting if one.booted] or fitting[-1:]
    if len(fitting) != 1:
        raise UsageError(
            f"{'Several simulators are' if fitting else 'No simulator is'} named {address!r}.",
            "query devices gives their UDIDs. A real iPhone goes under ios.wda in the config.",
        )
    return fitting[0].udid


def _simulators(context: Context) -> list[Listed]:
    with suppress(OpposableError):
        return Simctl(context).simulators()
    return []


def _title(simulator: Listed) -> str:
    return f"{simulator.name} simulator, {simulator.system}"


def silence_of(url: str) -> str:
    """Why WebDriverAgent does not answer there. Empty if it does."""
    try:
        with closing(Wire(url, 2, "Start WebDriverAgent, and forward its port.")) as wire:
            wire.ask("/status")
    except OpposableError as error:
        return f"{error.cause} {error.cure}"
    return ""
