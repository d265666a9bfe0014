"""Where the OCR models come from: a folder that the user names, else their publisher.

They are PaddleOCR's PP-OCRv6 (Apache-2.0), as RapidAI publishes them inside its `rapidocr` wheel.
That wheel is fetched as data and never installed, since it depends on OpenCV.
"""

import os
import sys
import threading
import time
import zipfile
import zlib
from pathlib import Path

import platformdirs

from opposable.core.context import Context
from opposable.core.errors import OpposableError, Unsupported
from opposable.vision.download import QUIET_SECS, Download, Source

VERSION = "3.10.0"
WHEEL = f"rapidocr-{VERSION}-py3-none-any.whl"


def _locate() -> str:
    """On the index that pip is told to use. The checksum makes any mirror as good as PyPI."""
    from pypi_simple import PYPI_SIMPLE_ENDPOINT, PyPISimple

    with PyPISimple(os.environ.get("PIP_INDEX_URL") or PYPI_SIMPLE_ENDPOINT) as index:
        for package in index.get_project_page("rapidocr", timeout=QUIET_SECS).packages:
            if package.filename == WHEEL:
                return package.url
    raise OpposableError(f"the index has no {WHEEL}")


SOURCE = Source(
    _locate,
    sha256="2fc34e26cd0f48514804a94f8832283039c7334076bff60768b1fed9ad068050",
    size=27_288_134,
)
DETECTOR = "PP-OCRv6_det_small.onnx"
RECOGNISER = "PP-OCRv6_rec_small.onnx"

PATIENCE_SECS = 20  # in all, however often a step reads; later tries hold nobody up for long
RETRY_SECS = 30

_BY_HAND = (
    f"run `pip download --no-deps rapidocr=={VERSION} -d FOLDER` and set `ocr_models` to that "
    "folder in config.json."
)
_lock = threading.Lock()
_downloads: list[Download] = []  # the first and the latest


def models_folder(context: Context) -> Path:
    """A folder that holds the models. A first download that is slow goes on in the background."""
    if named := context.config.ocr_models:
        return Path(context.cwd, Path(named).expanduser())
    if not _cached().exists():
        download = _begin()
        patience = PATIENCE_SECS if download is _downloads[0] else 2
        if not download.wait(download.started + patience - time.monotonic()):
            raise Unsupported(
                f"The OCR models are still downloading: {download.received / SOURCE.size:.0%} of "
                f"{SOURCE.size / 1e6:.0f} MB, needed once.",
                "Try again in a moment.",
            )
        if download.failure:
            raise Unsupported(
                f"Can't download the OCR models from PyPI: {download.failure}.",
                f"Check the connection, or {_BY_HAND}",
            )
    return _cached().parent


def fetch_models(context: Context) -> Path:
    """As `models_folder`, but waits for the whole download, with a progress bar on a terminal."""
    import click

    if not context.config.ocr_models and not _cached().exists():
        with click.progressbar(
            length=SOURCE.size, label="OCR models", file=sys.stderr, hidden=not sys.stderr.isatty()
        ) as bar:
            _begin().follow(bar.update)
    return models_folder(context)


def read_model(folder: Path, name: str) -> bytes:
    """From the file of that name, or else from the wheel."""
    try:
        if (folder / name).exists():
            return (folder / name).read_bytes()
        with zipfile.ZipFile(folder / WHEEL) as wheel:
            return wheel.read(f"rapidocr/models/{name}")
    except OSError as error:
        raise Unsupported(
            f"Can't read {name} or {WHEEL} in {folder}: {error.strerror}.",
            f"To get the OCR models, {_BY_HAND}",
        ) from None
    except (zipfile.BadZipFile, zlib.error, KeyError):
        raise Unsupported(
            f"{folder / WHEEL} is damaged.", "Delete it, so that it can be fetched again."
        ) from None


def _cached() -> Path:
    return platformdirs.user_cache_path("opposable", appauthor=False) / WHEEL


def _begin() -> Download:
    """The download under way, or one that failed too lately to try again, or else a new one."""
    with _lock:
        last = _downloads[-1] if _downloads else None
        if not last or (
            last.wait(0) and (not last.failure or time.monotonic() - last.started > RETRY_SECS)
        ):
            last = Download(SOURCE, _cached())
            _downloads[1:] = [last]
        return last
