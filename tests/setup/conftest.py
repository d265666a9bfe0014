import pytest

_CLIENTS_OWN = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME")
_DESKTOPS = ("DISPLAY", "WAYLAND_DISPLAY")


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """A user's home folder, so that no real client's settings are read or written."""
    folder = tmp_path / "user"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in (*_CLIENTS_OWN, *_DESKTOPS, "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    return folder
