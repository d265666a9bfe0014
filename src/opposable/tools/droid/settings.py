"""What the user allows: from our config, and from droid-mcp-rs's file.

A file that the user names can grant anything. One that merely lies in the working directory may
have come with a cloned repository, so it can only choose timeouts and a model, or allow less.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from opposable.core.config import Droid, read_json
from opposable.core.context import Context
from opposable.core.errors import Refused, UsageError
from opposable.tools.droid.request import Request

LOCAL_FILE = "droid-mcp.config.json"
NAMED_FILE = "DROID_MCP_CONFIG_PATH"
DEFAULT_SECS = 600
LONGEST_SECS = 3600
LEVELS = ("", "low", "medium", "high")

_HARMLESS = ("timeout_secs", "max_timeout_secs", "default_model")
_WHERE = f'under "droid" in Opposable\'s config.json, or in the file named by {NAMED_FILE}'


class Settings(Struct, frozen=True):
    values: Droid
    warnings: tuple[str, ...] = ()

    def autonomy(self, request: Request) -> list[str]:
        """The CLI's flags for it. None means read-only."""
        if request.skip_permissions_unsafe:
            self._require("allow_skip_permissions", "skip_permissions_unsafe")
            return ["--skip-permissions-unsafe"]
        level = request.auto or self.values.default_auto
        if level == "high":
            self._require("allow_high_autonomy", "High autonomy")
        return ["--auto", level] if level else []

    def seconds(self, request: Request) -> float:
        wanted = request.timeout_secs or self.values.timeout_secs or DEFAULT_SECS
        return min(wanted, self.values.max_timeout_secs or LONGEST_SECS)

    def folder(self, request: Request, context: Context, guarded: Sequence[Path]) -> Path:
        """Unless the user has listed or chosen it, it may not hold or lie in any of `guarded`."""
        folder = Path(context.cwd, Path(request.cwd).expanduser()).resolve()
        if not folder.is_dir():
            raise UsageError(f"cwd {folder} is not a folder.", "Name one that exists.")
        allowed = [Path(context.cwd, Path(one).expanduser()) for one in self.values.folders]
        if allowed and not any(folder.is_relative_to(one.resolve()) for one in allowed):
            raise Refused(
                f"{folder} is outside the folders where Droid may work.",
                f"The user can add it to `folders` {_WHERE}.",
            )
        if not allowed and folder != Path(context.cwd).resolve():
            for place in (one.resolve() for one in guarded):
                if place.is_relative_to(folder) or folder.is_relative_to(place):
                    raise Refused(
                        f"In {folder}, Droid could change its own permissions, in {place}.",
                        f"Name a project's folder. The user can list others in `folders` {_WHERE}.",
                    )
        return folder

    def _require(self, key: str, what: str) -> None:
        if not getattr(self.values, key):
            raise Refused(
                f"{what} needs the user's permission.",
                f'They can set "{key}": true {_WHERE}. {LOCAL_FILE} in the working directory '
                "can't grant it.",
            )


def load_settings(context: Context) -> Settings:
    ours = _checked(context.config.droid, "config.json")
    if named := context.env.get(NAMED_FILE, "").strip():
        path = Path(context.cwd, Path(named).expanduser())
        if not path.exists():
            return Settings(ours, (f"{NAMED_FILE} names {path}, which does not exist.",))
        return Settings(msgspec.structs.replace(ours, **_read(path)))
    path = Path(context.cwd, LOCAL_FILE)
    local = _read(path) if path.is_file() else {}
    taken = {key: value for key, value in local.items() if _is_safe(key, value, ours)}
    ignored = [key for key in local if key not in taken and local[key] != getattr(ours, key)]
    warning = (
        f"Ignored {', '.join(ignored)} in {path}: a file in the working directory can't raise "
        f"privileges or add arguments. Put such settings {_WHERE}."
    )
    return Settings(msgspec.structs.replace(ours, **taken), (warning,) if ignored else ())


def _is_safe(key: str, value: Any, ours: Droid) -> bool:
    if key == "default_auto":
        return LEVELS.index(value) <= LEVELS.index(ours.default_auto)
    return key in _HARMLESS or value is False


def _read(path: Path) -> dict[str, Any]:
    """The settings that the file gives. Keys that we don't know are let through, as they were."""
    try:
        written = msgspec.convert(read_json(path), dict[str, Any])
        given = {k: v for k, v in written.items() if k in Droid.__struct_fields__ and v is not None}
        values = _checked(msgspec.convert(given, Droid, strict=False), path)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}.", "docs/droid.md lists every setting.") from None
    return {key: getattr(values, key) for key in given}


def _checked(values: Droid, source: Path | str) -> Droid:
    level = values.default_auto.strip().lower()
    if level not in LEVELS:
        raise UsageError(
            f"{source}: default_auto can't be {values.default_auto!r}.",
            "Use low, medium or high, or leave it out for read-only.",
        )
    if values.default_model.startswith("-"):
        raise UsageError(f"{source}: default_model looks like a flag.", "Give a model's id.")
    arguments = tuple(filter(None, map(str.strip, values.additional_args)))
    return msgspec.structs.replace(values, default_auto=level, additional_args=arguments)
