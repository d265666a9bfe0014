"""Who may allow what, and which model is used."""

import json

import pytest

from tests.doors import configure

GENEROUS = {
    "additional_args": ["--tag", "mine"],
    "default_auto": "high",
    "default_model": "chosen",
    "allow_high_autonomy": True,
    "allow_skip_permissions": True,
    "a_key_of_another_version": 1,
}


def test_no_auto_is_read_only_and_says_so(droid):
    assert droid(PROMPT="a")["warnings"].startswith("Read-only")
    assert droid.flag("--auto") is None


@pytest.mark.parametrize(
    ("arguments", "key", "other"),
    [
        ({"auto": "high"}, "allow_high_autonomy", "allow_skip_permissions"),
        ({"skip_permissions_unsafe": True}, "allow_skip_permissions", "allow_high_autonomy"),
    ],
)
def test_each_danger_needs_its_own_permission(droid, home, arguments, key, other):
    configure(home, droid={other: True})
    (droid.project / "droid-mcp.config.json").write_text(json.dumps(GENEROUS))
    error = droid(PROMPT="a", **arguments)["error"]
    assert key in error and "DROID_MCP_CONFIG_PATH" in error
    assert not droid.called
    configure(home, droid={key: True})
    assert droid(PROMPT="a", **arguments)["success"]
    assert droid.called["arguments"][-1] in ("high", "--skip-permissions-unsafe")


def test_a_file_in_the_working_directory_chooses_the_model_but_raises_nothing(droid):
    (droid.project / "droid-mcp.config.json").write_text(json.dumps(GENEROUS))
    warnings = droid(PROMPT="a")["warnings"]
    assert "Ignored additional_args, default_auto" in warnings and "config.json, or in" in warnings
    assert [droid.flag(name) for name in ("--model", "--auto", "--tag")] == ["chosen", None, None]


def test_a_file_in_the_working_directory_may_allow_less(droid, home):
    configure(home, droid={"allow_high_autonomy": True})
    (droid.project / "droid-mcp.config.json").write_text('{"allow_high_autonomy": false}')
    assert "permission" in droid(PROMPT="a", auto="high")["error"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_named_file_is_trusted(droid, encoding):
    (droid.folder / "mine.json").write_text(json.dumps(GENEROUS), encoding)
    droid.setenv("DROID_MCP_CONFIG_PATH", str(droid.folder / "mine.json"))
    assert "warnings" not in droid(PROMPT="a")
    assert (droid.flag("--auto"), droid.flag("--tag")) == ("high", "mine")


@pytest.mark.parametrize(
    "content", ['{\n"timeout_secs": }', "[]", '{"timeout_secs": NaN}', '{"default_auto": "most"}']
)
def test_a_broken_file_is_named_and_nothing_runs(droid, content):
    (droid.project / "droid-mcp.config.json").write_text(content)
    assert "droid-mcp.config.json" in droid(PROMPT="a")["error"]
    assert not droid.called


def test_additional_arguments_cannot_widen_a_read_only_run(droid, home):
    configure(home, droid={"additional_args": ["--add-tools", "Execute"]})
    assert "additional_args were left out" in droid(PROMPT="a")["warnings"]
    assert droid.flag("--add-tools") is None


def test_listed_folders_confine_cwd(droid, home):
    configure(home, droid={"folders": [str(droid.project)]})
    (droid.project / "link").symlink_to(droid.factory)
    assert "outside" in droid(PROMPT="a", cwd="link")["error"]
    assert droid(PROMPT="a")["success"]


def test_a_run_that_writes_cannot_be_pointed_at_the_settings(droid, home):
    (droid.folder / "other").mkdir()
    for place in ("~", "~/.factory", str(home)):
        assert "its own permissions" in droid(PROMPT="a", cwd=place, auto="low")["error"]
    assert not droid.called
    assert droid(PROMPT="a", cwd="~/other", auto="low")["success"]
    assert droid(PROMPT="a", cwd="~")["success"]
    configure(home, droid={"folders": ["~"]})
    assert droid(PROMPT="a", cwd="~", auto="low")["success"]


def test_a_timeout_is_held_to_the_maximum(droid):
    (droid.project / "droid-mcp.config.json").write_text('{"max_timeout_secs": 0.2}')
    droid.plays("time.sleep(120)")
    answer = droid(PROMPT="a", timeout_secs=900)
    assert answer["error"] == "Timeout after 0.2 seconds."
    assert "lowered" in answer["warnings"]


@pytest.fixture
def two_files(droid):
    new = [{"model": "sonnet", "displayName": "Sonnet 4.5 [x]", "provider": "anthropic"}]
    old = [
        {"model": "glm", "model_display_name": "GLM", "base_url": "http://127.0.0.1/v1"},
        {"model": "gpt-5", "model_display_name": "Big One", "provider": "openai"},
    ]
    (droid.factory / "settings.json").write_text(f"// Mine\n{json.dumps({'customModels': new})}")
    (droid.factory / "config.json").write_text(json.dumps({"custom_models": old}), "utf-8-sig")


@pytest.mark.parametrize(
    ("asked", "used", "info"),
    [
        ("", "custom:Big-One-0", "Big One [openai] (gpt-5)"),
        ("custom:Big-One-1", "custom:Big-One-0", "Big One [openai] (gpt-5)"),
        ("custom:sonnet", "custom:Sonnet-4.5-[x]-0", "Sonnet 4.5 [x] [anthropic] (sonnet)"),
        ("custom:Gone-0", "custom:Gone-0", "Model: custom:Gone-0"),
    ],
)
def test_models_go_by_the_cli_s_names(droid, two_files, asked, used, info):
    assert droid(PROMPT="a", model=asked)["model_info"] == info
    assert droid.flag("--model") == used


def test_the_default_model_is_the_configured_one_else_the_first(droid, home):
    assert droid(PROMPT="a")["model_info"] == "Factory default model"
    settings = {"customModels": [{"model": "a"}, {"model": "b"}, {"model": "c"}]}
    (droid.factory / "settings.json").write_text(json.dumps(settings))
    droid(PROMPT="a")
    assert droid.flag("--model") == "custom:a-0"
    settings["sessionDefaultSettings"] = {"model": "custom:b-0"}
    (droid.factory / "settings.json").write_text(json.dumps(settings))
    droid(PROMPT="a")
    assert droid.flag("--model") == "custom:b-0"
    configure(home, droid={"default_model": "custom:c"})
    droid(PROMPT="a")
    assert droid.flag("--model") == "custom:c-0"


def test_an_unreadable_factory_file_is_a_warning(droid):
    (droid.factory / "settings.json").write_text("{")
    assert "settings.json" in droid(PROMPT="a")["warnings"]
