"""The libraries that reading pixels needs, which a lean install leaves out."""

from importlib.util import find_spec

from opposable.core.errors import Unsupported


def require(job: str, *modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        raise Unsupported(
            f"{job} needs {' and '.join(missing)}, from the `ocr` extra.",
            'In your clone of Opposable, run: pip install ".[ocr]"',
        )
