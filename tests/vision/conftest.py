import pytest

from opposable.core.context import Context
from opposable.core.errors import Unsupported
from opposable.vision.models import fetch_models

pytest.importorskip("onnxruntime", reason='needs the ocr extra: pip install ".[ocr]"')


@pytest.fixture
def models():
    try:
        return fetch_models(Context.current())
    except Unsupported as error:
        pytest.skip(f"needs the OCR models: {error}")
