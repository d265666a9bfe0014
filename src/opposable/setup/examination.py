"""Everything that `opposable doctor` tries, in order."""

from collections.abc import Iterator
from functools import partial

from opposable.core.context import Context
from opposable.core.errors import OpposableError
from opposable.core.masking import Masker
from opposable.core.records import DeviceInfo
from opposable.host.client import Client
from opposable.safety.stop import check_running
from opposable.setup import device_trials, service_trials
from opposable.setup.finding import Finding, Verdict, attempt


def examine(context: Context, masker: Masker) -> Iterator[Finding]:
    found: list[DeviceInfo] = []

    def try_host() -> str:
        with Client(context, "cli") as client:
            found.extend(client.discover())
        return f"It runs, with its files in {context.home.data}."

    host = attempt("host", try_host)
    yield host
    yield attempt("adb", partial(device_trials.try_adb, context))
    try:
        check_running(context.home)
    except OpposableError as error:
        yield Finding("stop", Verdict.FAILED, error.cause, error.cure)
    else:
        if host.verdict is Verdict.OK:
            yield from device_trials.try_devices(context, found)
    yield attempt("hotkey", partial(device_trials.try_hotkey, context))
    yield attempt("ocr", partial(service_trials.try_ocr, context))
    yield from service_trials.try_models(context, masker)
    yield from service_trials.try_servers(context, masker)
    yield from service_trials.try_clients(context, masker)
