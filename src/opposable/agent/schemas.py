"""Loosens a tool's schema to what OpenAI takes: one that it refuses fails every request.

The tool's own server still checks the arguments against the original.
"""

from typing import Any

_BRANCHES = ("anyOf", "oneOf", "allOf")
_NOT_AT_THE_ROOT = ("$schema", "enum", "not", *_BRANCHES)


def acceptable(schema: dict[str, Any]) -> dict[str, Any]:
    root = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_ROOT}
    forms: dict[str, list[Any]] = {}
    for branch in (one for key in _BRANCHES for one in _of(schema, key, list)):
        name = _of(branch, "$ref", str).removeprefix("#/$defs/")
        meant = _of(schema, "$defs", dict).get(name, branch)
        for key, form in _of(meant, "properties", dict).items():
            if form not in forms.setdefault(key, []):
                forms[key].append(form)
    merged = {key: some[0] if len(some) == 1 else {"anyOf": some} for key, some in forms.items()}
    root["properties"] = merged | _of(schema, "properties", dict)
    return dict(_with_items(root))


def _of(schema: Any, key: str, kind: type) -> Any:
    """An outside server's schema may hold anything."""
    value = schema.get(key) if isinstance(schema, dict) else None
    return value if isinstance(value, kind) else kind()


def _with_items(part: Any) -> Any:
    if isinstance(part, list):
        return list(map(_with_items, part))
    if not isinstance(part, dict):
        return part
    part = {key: _with_items(value) for key, value in part.items()}
    listed = part.get("type") == "array" or "array" in _of(part, "type", list)
    return {"items": {}} | part if listed and "items" not in part else part
