import pytest
from PIL import Image

from opposable.core.config import Config
from opposable.core.context import Context
from opposable.core.errors import Unsupported, UsageError
from opposable.transports.contract import Topic
from opposable.transports.file.transport import FileTransport

DUMP = """<?xml version='1.0' encoding='UTF-8' ?>
<hierarchy><node package="com.shop" text="Café" bounds="[20,300][380,500]"/></hierarchy>"""


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "dump.xml").write_text(DUMP, encoding="utf-8")
    return FileTransport("dump.xml", Context(Config(), {}, str(tmp_path)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_dump_as_people_save_it(saved, encoding):
    clean = saved.read()
    messy = f"\n{DUMP}UI hierchary dumped to: /dev/tty\n".replace("\n", "\r\n")
    saved.path.write_bytes(messy.encode(encoding))
    assert saved.read() == clean
    assert clean.windows[0].text == "Café"


def test_a_changed_file_is_read_again(saved):
    saved.open()
    saved.path.write_text(DUMP.replace("com.shop", "com.mail"), encoding="utf-8")
    assert saved.query(Topic.APP, "") == ["com.mail"]


def test_the_picture_beside_it_gives_the_screens_size(saved):
    with pytest.raises(Unsupported, match=r"dump\.png"):
        saved.capture()
    Image.new("RGBA", (400, 800)).save(saved.path.with_suffix(".png"))
    assert saved.read().size == saved.capture().size == (400, 800)


def test_a_damaged_picture_spoils_only_the_picture(saved):
    saved.path.with_suffix(".png").write_bytes(b"not a picture")
    assert saved.read().app.id == "com.shop"
    with pytest.raises(Unsupported, match="not a picture that"):
        saved.capture()


def test_an_ios_dump(saved):
    box = 'x="0" y="0" width="390" height="844" visible="true" enabled="true"'
    saved.path.write_text(
        f'<XCUIElementTypeApplication type="XCUIElementTypeApplication" name="Mail" {box}>'
        f'<XCUIElementTypeButton type="XCUIElementTypeButton" name="Send" label="Send" {box}/>'
        "</XCUIElementTypeApplication>"
    )
    assert "Send" in [node.text or node.description for node in saved.read().walk()]
    assert saved.platform == "ios"


def test_another_file_is_refused_and_not_repeated(saved):
    saved.path.write_text("API_KEY=swordfish")
    with pytest.raises(UsageError, match="no UI tree") as refusal:
        saved.open()
    assert "swordfish" not in str(refusal.value)


def test_a_huge_or_missing_file_is_refused(saved):
    with saved.path.open("wb") as file:
        file.truncate(200_000_000)
    with pytest.raises(UsageError, match="200 MB"):
        saved.open()
    saved.path.unlink()
    with pytest.raises(UsageError, match="no file"):
        saved.open()
