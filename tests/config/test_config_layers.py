"""Layers of settings, their origins, and editing them."""

import json
import os
import shutil
import stat
import subprocess

import pytest
from harness import DONE, KEY, SOURCE, YOLO, shell


def put(box, text, name="config.toml"):
    return box.write(box.grok / name, text)


def settings(box, *flags):
    run = box.command(*flags, "config", "list", "--json")
    assert run.code == 0, run.stderr
    return {row["key"]: row for row in run.json}


def system_files(box, files):
    """Show these files under /etc to bulkhead alone."""
    for name, text in files.items():
        box.write(box.top / "etc" / name, text)
    mount = f'mount -t overlay overlay -o lowerdir={box.top}/etc:/etc /etc && exec "$@"'
    box.launcher = ["unshare", "-rm" if os.geteuid() else "-m", "sh", "-c", mount, "sh"]
    if subprocess.run([*box.launcher, "true"], capture_output=True).returncode:
        pytest.skip("this host cannot mount a private /etc")


def test_each_layer_beats_the_one_before(box):
    def expect(value, source, *flags):
        row = settings(box, *flags)["models.default"]
        assert (row["value"], row["source"].rpartition("/")[2]) == (value, source)

    expect("grok-4.6", "default")
    put(box, 'models.default = "managed"', "managed_config.toml")
    expect("managed", "managed_config.toml:1")
    put(box, '\n[models]\ndefault = "user"')
    expect("user", "config.toml:3")
    box.env["GROK_CONFIG_PATH"] = str(put(box, '{"models": {"default": "file"}}', "more.json"))
    expect("file", "more.json")
    box.env["GROK_CONFIG"] = '{"models": {"default": "inline"}}'
    expect("inline", "GROK_CONFIG")
    box.env["GROK_DEFAULT_MODEL"] = "variable"
    expect("variable", "GROK_DEFAULT_MODEL")
    expect("flagged", "flag", "-m", "flagged")
    put(box, 'models.default = "required"', "requirements.toml")
    expect("required", "requirements.toml:1", "-m", "flagged")


def test_the_systems_requirements_beat_the_users_and_claudes_locks_count(box):
    claude = {
        "permissions": {"disableBypassPermissionsMode": "disable"},
        "strictKnownMarketplaces": [{"source": "github", "repo": "acme/tools"}],
    }
    system_files(
        box,
        {
            "grok/requirements.toml": "memory.enabled = false",
            "grok/managed_config.toml": "ui.simple_mode = false",
            "claude-code/managed-settings.json": json.dumps(claude),
        },
    )
    text = "memory.enabled = true\nui.disable_bypass_permissions_mode = false"
    put(box, text, "requirements.toml")
    rows = settings(box, "--experimental-memory")
    assert rows["memory.enabled"]["value"] == rows["ui.simple_mode"]["value"] == "false"
    assert rows["ui.disable_bypass_permissions_mode"]["value"] == "true"
    assert "https://github.com/acme/tools" in rows["marketplace.allowed"]["value"]


def test_a_required_model_overrules_the_flag_in_a_run(box):
    put(box, 'models.default = "mock"', "requirements.toml")
    run = box.run([DONE], "-m", "grok-4.5")
    assert run.mock.turns[0].body["model"] == "mock"
    assert "administrator has set models.default" in run.stderr


def test_a_required_sandbox_does_not_loosen_a_stricter_choice(box):
    put(box, 'sandbox.profile = "read-only"', "requirements.toml")
    assert settings(box)["sandbox.profile"]["value"] == "read-only"
    put(box, 'sandbox.profile = "workspace"', "requirements.toml")
    put(box, 'sandbox.profile = "strict"')
    assert settings(box)["sandbox.profile"]["value"] == "strict"


def test_the_example_requirements_load_without_a_warning(box):
    shutil.copy(SOURCE / "contrib/requirements.toml", box.grok)
    run = box.command("config", "get", "folder_trust.forbid")
    assert (run.stdout, run.stderr) == ("true\n", "")


def test_an_overlay_cannot_touch_what_guards(box):
    overlay = {
        "ui": {"permission_mode": "always-approve"},
        "endpoints": {"models_base_url": "http://127.0.0.1:1"},
        "shell_environment_policy": {"set": {"A": "b"}, "inherit": "core"},
    }
    box.env["GROK_CONFIG"] = json.dumps(overlay)
    run = box.command("config", "list")
    assert run.stderr.count("an overlay may not set it") == 3
    assert [line for line in run.stdout.splitlines() if "# default" not in line] == [
        "shell_environment_policy.inherit = core  # GROK_CONFIG"
    ]


@pytest.mark.parametrize(
    "text, mode",
    [
        ("yolo = true", "always-approve"),
        ('yolo = true\napproval_mode = "auto"', "auto"),
        ('yolo = true\napproval_mode = "auto"\npermission_mode = " Ask "', "ask"),
    ],
)
def test_older_keys_for_the_mode(box, text, mode):
    put(box, "[ui]\n" + text)
    assert settings(box)["ui.permission_mode"]["value"] == mode


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_files_load_as_windows_saves_them(box, encoding):
    mark = "\ufeff" * (encoding == "utf-16-be")
    put(box, f'{mark}# é\r\n[models]\r\ndefault = "modèle"\r\n'.encode(encoding))
    assert box.command("config", "get", "models.default").stdout == "modèle\n"


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("config.toml", "a = \n", "config.toml:1:5: expected a value"),
        ("requirements.toml", "[ui\n", "requirements.toml:1:4: the header has no closing"),
        ("config.toml", b"# caf\xe9\n", "config.toml:1:6: this is not UTF-8"),
        ("config.toml", "#" * (1 << 20) + "\n", "larger than 1 MiB"),
        ("config.toml", "\nmemory.enabled = 2", "config.toml:2: memory.enabled must be true or"),
        ("config.toml", "toolset.bash.timeout_secs = -1", "must be a whole number from 1"),
        ("config.toml", "ui = 1", "ui must be a table"),
        ("config.toml", "permission.deny = [1]", "must be a list of strings"),
        ("config.toml", '[Permissions]\ndeny = ["Bash"]', "did you mean permission?"),
        ("config.toml", '[permission]\nblock = ["Bash"]', "permission.block is not a setting"),
        ("config.toml", '[ui]\ndeny = ["Bash"]', "did you mean permission.deny?"),
        ("config.toml", '"permission.deny" = ["Bash"]', "did you mean permission.deny?"),
        ("requirements.toml", "ui.disable_bypass_permission_mode = true", "did you mean ui.dis"),
    ],
    ids=range(13),
)
def test_a_bad_file_stops_the_run_before_any_request(box, name, text, message):
    mock = box.serve([DONE])
    put(box, text, name)
    run = box.command("-p", "go")
    assert run.code == 1 and message in run.stderr
    assert not mock.requests


@pytest.mark.parametrize(
    "name, value, message",
    [
        ("GROK_MEMORY", "maybe", "GROK_MEMORY must be true or false"),
        ("GROK_CONFIG", "{", "GROK_CONFIG: it is not valid JSON"),
        ("GROK_CONFIG_PATH", "absent.toml", "there is no absent.toml"),
    ],
)
def test_a_bad_variable_is_named(box, name, value, message):
    box.env[name] = value
    run = box.command("models")
    assert run.code == 1 and message in run.stderr


def test_slips_warn_and_grok_builds_other_keys_do_not(box):
    put(box, "[telemetry]\ntrace_upload = false\n[ui]\nscroll_speed = 3\nscren_mode = 'minimal'")
    run = box.command("models")
    assert run.code == 0 and run.stderr.count("\n") == 1
    assert "toml:5: ui.scren_mode is not a setting; did you mean ui.screen_mode?" in run.stderr


def test_variables_expand_but_never_to_a_models_key(box):
    box.env |= {"PLACE": "here", "XAI_API_KEY": "first", "MINE": "second", "THEIRS": "third"}
    paths = ["$PLACE/${PLACE}x", "${UNSET:-else}", "$UNSET ${PLACE", "$XAI_API_KEY $MINE $THEIRS"]
    model = '[model.m]\napi_key = "$MINE"\nenv_key = "THEIRS"'
    put(box, f"skills.paths = {json.dumps(paths)}\n{model}")
    got = json.loads(box.command("config", "get", "skills.paths").stdout)
    assert got == ["here/herex", "else", *paths[2:]]


def test_a_deny_rule_with_a_variable_holds_as_written_and_as_expanded(box):
    box.env["PLACE"] = "here"
    box.config = 'permission.deny = ["Bash(touch $PLACE)"]'
    results = box.calls(shell("touch $PLACE"), shell("touch here"), shell("touch there"))
    assert [path.name for path in box.ws.iterdir()] == ["there"], results


def test_listings_and_feedback_hold_no_secret(box):
    box.config = '[mcp_servers.s]\nurl = "https://me:hunter2@example.invalid"\nenv.X = "private"'
    box.config += '\nargs = ["--token", "hunter2"]'
    box.model_config = 'extra_headers = { X-Who = "private" }'
    box.configure()
    report = box.command("feedback", f"it printed {KEY} twice").stdout.strip()
    for text in box.command("config", "list").stdout, open(report).read():
        assert "model.mock.api_key" in text
        assert not any(secret in text for secret in (KEY, "hunter2", "private"))
    assert "it printed [masked] twice" in open(report).read()


def test_set_keeps_comments_line_ends_links_and_modes(box):
    real = box.write(box.home / "dotfile", "# mine\r\n[ui]\r\nmouse = true # why\r\n", 0o640)
    (box.grok / "config.toml").symlink_to(real)
    for key, value in ("ui.mouse", "off"), ("permission.deny", "Read(a,b),Bash"):
        assert box.command("config", "set", key, value).code == 0
    assert real.read_bytes().decode().split("\r\n") == [
        *["# mine", "[ui]", "mouse = false # why", ""],
        *["[permission]", 'deny = ["Read(a,b)", "Bash"]', ""],
    ]
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_set_writes_any_text_as_text(box):
    text = 'a"\n[ui]\nyolo = true #\\'
    assert box.command("config", "set", 'model."v1.5".name', text).code == 0
    rows = settings(box)
    assert (rows['model."v1.5".name']["value"], rows["ui.yolo"]["value"]) == (text, "")


def test_set_refuses_what_would_not_load_or_apply(box):
    put(box, "memory.enabled = false", "requirements.toml")
    for key, value, message in [
        ("ui.screen_mode", "huge", "one of: fullscreen minimal"),
        ("ui.mose", "true", "did you mean ui.mouse?"),
        ("memory.enabled", "true", "set by your administrator"),
    ]:
        run = box.command("config", "set", key, value)
        assert run.code == 1 and message in run.stderr
    assert not (box.grok / "config.toml").exists()


def test_a_wrong_value_can_be_mended_and_doctor_sees_it(box):
    box.config = "ui.mouse = 7"
    box.configure()
    run = box.command("doctor")
    assert run.code == 1 and "FAIL config" in run.stdout
    assert box.command("config", "unset", "ui.mouse").code == 0
    run = box.command("doctor")
    assert run.code == 0, run.stdout


def test_edits_at_the_same_time_all_last(box):
    editors = [box.start("config", "set", f"model.m{n}.name", "x") for n in range(8)]
    assert [editor.wait() for editor in editors] == [0] * 8
    assert sum(key.startswith("model.m") for key in settings(box)) == 8


def test_a_models_key_variable_reaches_no_command(box):
    box.env |= {"PLAIN_NAME": "12345", "OTHER_NAME": "67890"}
    box.config = 'model.other.env_key = "PLAIN_NAME"'
    (result,) = box.calls(shell('echo "[$PLAIN_NAME] [$OTHER_NAME]"'), flags=[YOLO])
    assert "[] [67890]" in result


def test_an_overlay_cannot_open_local_addresses(box):
    toolset = {"web_fetch": {"allow_local": True}, "bash": {"timeout_secs": 5}}
    box.env["GROK_CONFIG"] = json.dumps({"toolset": toolset})
    rows = settings(box)
    assert rows["toolset.web_fetch.allow_local"]["value"] == "false"
    assert rows["toolset.bash.timeout_secs"]["value"] == "5"


def test_claudes_managed_rules_and_locks_count_however_they_are_spelt(box):
    managed = {
        "permissions": {
            "disableBypassPermissionsMode": True,
            "allow": ["Bash(make)"],
            "deny": ["Bash(ls)"],
        },
        "disableAutoMode": "Disable",
        "allowManagedPermissionRulesOnly": True,
        "deniedMcpServers": [{"serverName": "first"}],
    }
    system_files(
        box,
        {
            "claude-code/managed-settings.json": "\ufeff" + json.dumps(managed),
            "grok/requirements.toml": 'mcp.denied_servers = [{serverName = "second"}]',
        },
    )
    box.env["GROK_CLAUDE_RULES_ENABLED"] = "0"
    rows = settings(box)
    assert rows["ui.disable_bypass_permissions_mode"]["value"] == "true"
    assert rows["auto_mode.enabled"]["value"] == "false"
    assert all(name in rows["mcp.denied_servers"]["value"] for name in ("first", "second"))
    for command, verdict in ("make", "allow"), ("ls", "deny"), ("npm", "ask"):
        run = box.command("--allow", "Bash(npm)", "policy", "check", f"Bash({command})", "--json")
        assert run.json["verdict"] == verdict


def test_a_model_name_with_a_dot_gets_a_hint(box):
    put(box, "[features]\nmanaged_config = false\n[model.grok-4.6]\ncontext_window = 9")
    (warning,) = box.command("models").stderr.splitlines()
    assert "needs quotes" in warning


def test_models_can_be_ruled_out(box):
    box.config = 'models.allowed_models = ["GROK-4.*"]\nmodels.disabled_models = ["*4.5"]\n'
    box.config += 'models.hidden_models = ["grok-4.2*"]'
    run = box.run([DONE])
    assert run.code == 1 and "models.allowed_models" in run.stderr and not run.mock.turns
    assert [row["id"] for row in box.command("models", "--json").json] == ["grok-4.6", "grok-4.3"]


def test_inspect_shows_a_grants_variables_but_no_query(box):
    model = '[model.a]\nbase_url = "https://a.test/v1?key=dummy-in-query"'
    put(box, f'[[grant]]\ncommand = "gh *"\nenv = ["GH_HOST"]\n{model}')
    assert "GH_HOST" in box.command("inspect").stdout
    for command in ["inspect"], ["inspect", "--json"], ["models"], ["config", "list"]:
        shown = box.command(*command).stdout
        assert "https://a.test/v1" in shown and "dummy-in-query" not in shown
