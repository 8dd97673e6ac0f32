"""Approvals, questions, pickers and the dashboard."""

import json

from harness import DONE, YOLO, eventually, shell, write
from mockmodel import Call, Text

WAIT = shell("until [ -e go ]; do sleep 0.05; done")


def test_an_approval_shows_why_and_the_grant(box, screen):
    t = screen([shell("touch made #\x1b[2K\u202e"), DONE], size=(60, 24))
    t.send("go")
    t.see("$ touch made #\\x1b[2K\\u{202e}", "Why ", "Grant ", "› 1. ")
    assert not (box.ws / "made").exists()
    t.press("Enter")
    t.idle("done")
    assert (box.ws / "made").exists()


def test_a_rejection_carries_a_note(box, screen):
    box.config = 'ui.default_selected_permission = "reject"'
    t = screen([write("new.txt", "fresh\n"), DONE])
    t.send("go")
    t.see("1 + fresh", "type to say why")
    t.send("use 1 file less")
    t.idle("done")
    assert "use 1 file less" in t.mock.results()[0] and not (box.ws / "new.txt").exists()


def test_typing_and_pasting_never_answer(box, screen):
    t = screen([shell("touch made"), DONE])
    t.type("go\rmy draft ")
    t.see("Allow this?", "Tab moves here")
    t.type("1")
    t.see("❯ my draft 1")
    t.press("C-u")
    t.see("› 1. ")
    t.paste("1\n")
    t.see("❯ 1", "Tab moves here")
    assert not (box.ws / "made").exists()
    t.press("Tab")
    t.see("› 1. ")
    t.press("Enter")
    t.idle("done", "❯ 1")
    assert (box.ws / "made").exists()


def test_keys_sent_before_a_question_shows_never_answer(box, screen):
    t = screen([shell("touch made"), DONE])
    t.type("go\r\r\r\t\r\r")
    t.see("› 1. ")
    assert not (box.ws / "made").exists()


def test_a_long_command_must_be_read_to_its_end(box, screen):
    t = screen([shell("true" + "\n" * 14 + "touch made"), DONE])
    t.send("go")
    assert "touch made" not in t.see("› 1. ", "more rows").partition("Allow this?")[2]
    t.press("Enter")
    t.until(lambda shown: "touch made" in shown.partition("Allow this?")[2])
    assert not (box.ws / "made").exists()
    t.press("Enter")
    eventually((box.ws / "made").exists)


def test_widening_looks_different_and_starts_on_no(box, screen):
    outside = box.write(box.home / "outside/file", "")
    call = shell(f"echo x >{outside}", grant={"write": [str(outside.parent)]})
    t = screen([call, call, DONE], YOLO)
    t.send("go")
    t.see("▚ WIDEN THE SANDBOX?", str(outside.parent), ". Reject: ")
    t.press("Enter")
    t.see("✗ $ echo", ". Reject: ")
    t.type("1")
    t.see("› 1. ")
    assert outside.read_text() == ""
    t.press("Enter")
    t.idle("done")
    assert outside.read_text() == "x\n"


def test_trust_is_asked_before_the_session_and_starts_on_no(box, screen):
    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}
    box.write(".grok/hooks/a.json", json.dumps({"hooks": hook}))
    t = screen([DONE, DONE], ready=False)
    t.see("TRUST THIS FOLDER?", "touch ran", "› 2. ")
    t.press("Enter")
    t.see("mock ·")
    t.send("go")
    t.idle("done")
    assert not (box.ws / "ran").exists()


def test_modes_and_plan_review(screen):
    t = screen([Call("exit_plan_mode", {}), Call("exit_plan_mode", {}), DONE])
    for key, mode in ("C-o", "always-approve"), ("BTab", "ask"), ("BTab", "plan"):
        t.press(key)
        t.see(f"  {mode} ·")
    t.send("go")
    t.see("› 1. Approve")
    t.send("add tests")
    t.see("The user says", "› 1. Approve")
    t.type("a\r")
    t.idle("done", "  ask ·")
    assert "add tests" in t.mock.results()[0] and "approved the plan" in t.mock.results()[1]


def test_questions(screen):
    options = [{"label": name} for name in ("red", "green", "blue")]
    questions = [{"question": "Which?", "options": options, "multi_select": True}]
    questions += [{"question": "Why?", "options": options}]
    t = screen([Call("ask_user_question", {"questions": questions}), DONE])
    t.send("go")
    t.see("› 1. ☐ red")
    t.press("Space", "Down", "Down", "Space", "Enter")
    t.see("Why?", "› 1. red")
    t.send("just so")
    t.idle("done")
    assert "red, blue" in t.mock.results()[0] and "just so" in t.mock.results()[0]


def test_the_menu_and_the_model_picker(box, screen):
    box.config = '[model.other]\nmodel = "b"\nbase_url = "http://127.0.0.1:1"\napi_key = "k"'
    t = screen([])
    t.type("/sess")
    t.see("› /session-info", "/dashboard")
    t.press("Enter")
    t.see("Sandbox: project")
    t.type("/m\rothe\r")
    t.see("other ·")


def test_resume_search_and_delete(box, screen):
    box.run([Text("about walruses")], prompt="first topic")
    box.run([Text("about penguins")], prompt="second topic")
    t = screen([])
    t.send("/resume")
    t.see("› second topic", "first topic")
    t.press("C-x")
    t.send("Del")
    t.until(lambda shown: "second topic" not in shown and "first topic" in shown)
    t.send("walruses")
    t.see("❯ first topic", "about walruses")


def test_new_fork_and_back_again(screen):
    t = screen([Text("old answer"), Text("new answer"), Text("forked answer"), Text("last")])
    t.type("old topic\r/new\rnew topic\r")
    assert "old answer" not in t.idle("new answer")
    t.send("/fork go on")
    t.idle("new answer", "forked answer")
    t.send("/resume old topic")
    t.see("› old topic")
    t.press("Enter")
    assert "new answer" not in t.see("old answer")
    t.send("again")
    t.idle("last")
    request = t.mock.turns[-1].raw
    assert b"old answer" in request and b"new answer" not in request


def test_export_and_feedback(box, screen):
    t = screen([Text("an answer")])
    t.send("go")
    t.idle("an answer")
    t.send("/export out.md")
    t.see("Saved as out.md")
    t.send("/export ~/home.md")
    eventually((box.home / "home.md").exists)
    assert "an answer" in (box.ws / "out.md").read_text()
    t.send("/feedback too slow")
    t.see("• ")
    assert any("too slow" in p.read_text() for p in box.grok.glob("bulkhead/feedback/*"))


def test_rewind(box, screen):
    t = screen([DONE, write("new.txt", "x"), Text("wrote it")], YOLO)
    t.type("keep\rundo me\r")
    t.idle("wrote it")
    t.type("/rewind\r\r\r")
    t.see("new.txt", "› 1. Rewind")
    t.type("1")
    assert "❯ keep" in t.lose("wrote it")
    assert not (box.ws / "new.txt").exists()
    t.see("❯ undo me")


def test_settings_keep_comments(box, screen):
    box.config = "# mine\n[ui]\nmouse = true # wheel"
    t = screen([])
    t.type("/settings ui.mouse\r\r")
    t.see("ui.mouse = false")
    text = (box.grok / "config.toml").read_text()
    assert "# mine" in text and "mouse = false # wheel" in text
    eventually(lambda: t.ask("mouse_any_flag") == "0")


def test_skills_are_listed(box, screen):
    box.write(box.grok / "skills/tidy/SKILL.md", "---\ndescription: Tidies up\n---\nTidy.\n")
    t = screen([])
    t.send("/skills")
    t.see("› tidy", "Tidies up")
    t.press("Enter")
    t.see("❯ /tidy")


def test_first_run(box, screen):
    mock = box.serve([Text("it works")])
    (box.grok / "config.toml").unlink()
    t = screen(None, "hello", ready=False)
    t.see("xAI", "Anthropic", "OpenRouter", "Ollama")
    t.type(f"llama.cpp\r\x15{mock.url}/v1\r\x15mock\r")
    t.see("it works")


def test_dashboard(box, screen):
    t = screen([WAIT, Text("side answer"), Text("main answer")], YOLO)
    t.send("main job")
    t.see("until")
    t.press("C-\\")
    t.see("› main job", "working")
    t.press("Up")
    t.send("side job")
    t.see("› side job", "side answer", "idle")
    t.press("C-r", "C-u")
    t.send("renamed")
    t.see("› renamed")
    t.press("Up", "C-x")
    t.lose("working")
    t.press("Enter")
    t.lose("Dashboard")
    t.see("❯ main job", "Cancelled.")


def test_plugins_and_servers_can_be_switched_off(box, screen):
    box.write(box.grok / "plugins/kit/skills/tidy/SKILL.md", "---\ndescription: Tidies\n---\nGo.\n")
    box.config = '[plugins]\nenabled = ["kit"]\n[mcp_servers.notes]\ncommand = "true"'
    t = screen([])
    for command, name in ("/plugins", "kit"), ("/mcps", "notes"):
        t.send(command)
        assert "disabled" not in t.see(f"› {name}", "Enter acts")
        t.press("Enter")
        t.see("› disable")
        t.type(f"\r{command}\r")
        t.see(f"› {name}", "disabled", "Enter acts")
        t.press("Escape")
        t.lose("Enter acts")


def test_effort(box, screen):
    box.model_config = "supports_reasoning_effort = true"
    t = screen([DONE], ready=False)
    t.see("ask ·")
    t.type("/effort\rlow\rgo\r")
    t.idle("done", "mock low")
    assert t.mock.turns[0].body["reasoning_effort"] == "low"


def test_escape_at_an_approval_returns_the_queue(screen):
    t = screen([shell("touch made"), DONE])
    t.type("go\rnext\r")
    t.see("› 1. ")
    t.press("Escape")
    t.idle("Cancelled.", "─\n❯ next")
    assert len(t.mock.turns) == 1


def test_an_unmarked_paste_never_answers(box, screen):
    t = screen([shell("touch made"), DONE])
    t.send("go")
    t.see("› 1. ")
    t.type("\r1 more")
    t.see("❯ 1 more", "Allow this?")
    assert not (box.ws / "made").exists()


def test_a_pin_outlives_the_program(box, screen):
    box.config = 'dashboard.pinned = ["top:of-another-program"] # mine'
    t = screen([Text("kept answer")])
    t.send("keep me")
    t.idle("kept answer")
    t.press("C-\\", "C-t")
    t.see("› ★ keep me")
    t.press("C-c", "C-d", "C-d")
    t.see("status=0")
    t.launch("dashboard")
    t.see("★ keep me", "stored")
    t.press("Up", "Enter")
    t.lose("Dashboard")
    t.see("kept answer")
    t.press("C-\\", "C-t")
    t.see("› keep me")
    assert '["top:of-another-program"] # mine' in (box.grok / "config.toml").read_text()


def test_every_command_and_alias_of_grok_builds_reference_answers(screen):
    t = screen([], size=(100, 40))
    for names, sign in {
        "resume": "Resume a session",
        "rewind undo": "Rewind to before",
        "dashboard sessions agents-dashboard": "─ Dashboard",
        "model m": "─ Model",
        "settings config preferences prefs": "─ Settings",
        "plugins": "─ Plugins",
        "skills": "─ Skills",
        "hooks": "─ Hooks",
        "mcps": "─ MCP servers",
        "config-agents agents": "─ Agents",
        "feedback": "─ Feedback",
        "logout": "Remove the stored",
    }.items():
        for name in names.split():
            t.send(f"/{name}")
            t.see(sign)
            t.press("C-c")
            t.lose(sign)
    for names, sign in {
        "context": "System prompt",
        "session-info status info": "Mode: Ask",
        "view-plan show-plan plan-view": "No plan",
        "memory mem": "Memory is off",
        "hooks-trust": "waiting for trust",
        "doctor": "store",
    }.items():
        for name in names.split():
            t.send(f"/{name}")
            t.see(sign)
            t.send("/clear")
            t.lose(sign)
    assert not any(b"messages" in request.raw for request in t.mock.requests)


def test_arguments_cannot_pose_as_our_labels(screen):
    t = screen([shell("touch true", Grant="harmless\nWhy safe", background=True), DONE])
    t.send("go")
    shown = t.see("› 1. ", "│ Grant: harmless", "│ Why safe", "│ background: true")
    assert (shown.count("\n  Grant"), shown.count("\n  Why")) == (1, 1)


def test_lists_name_built_in_agents_and_clashing_skills(box, screen):
    for name in "copy", "compact":
        box.write(box.grok / f"skills/{name}/SKILL.md", "---\ndescription: Mine\n---\nMy way.\n")
    t = screen([DONE])
    t.send("/agents")
    t.see("› general-purpose", "explore")
    t.press("C-c")
    t.send("/skills")
    t.see("user:copy", "user:compact")
    t.type("copy\r\r")
    t.idle("done")
    assert "My way." in t.prompts()[0]


def test_a_provider_added_in_a_session_can_be_used_at_once(screen):
    t = screen([Text("it works")])
    t.type(f"/login\rllama.cpp\r\x15{t.mock.url}/v1\r\x15local-model\r")
    t.see("─ Model", "in use", "llama")
    t.send("llama")
    t.see("local-model ·")
    t.send("go")
    t.idle("it works")
    assert t.mock.turns[0].body["model"] == "local-model"
