"""The composer, the transcript and the terminal's state."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import DONE, YOLO, edit, eventually, read, shell
from mockmodel import Call, Text
from terminal import Deltas

WAIT = shell("echo live-$((6 * 7)); until [ -e go ]; do sleep 0.05; done")


def numbered(count):
    return Text("".join(f"line-{n:04}.\n\n" for n in range(count)))


def test_a_turn_shows_calls_diffs_thoughts_and_markdown(box, screen):
    box.write("a.py", "one\ntwo\n")
    answer = Deltas([{"reasoning_content": "first\n" * 20 + "last"}, {"content": "**So** `it` is"}])
    todos = Call("todo_write", {"todos": [{"id": "1", "content": "Ship it", "status": "pending"}]})
    t = screen([read("a.py"), edit("a.py", "two", "three"), todos, answer], YOLO, size=(60, 30))
    t.send("go")
    shown = t.idle("Read a.py", "Edit a.py  +1 -1", "2 - two", "2 + three", "So it is", "· Ship it")
    assert "Thought" in shown and "last" not in shown
    assert "always-approve · project" in shown


def test_output_is_live_and_prompts_queue(box, screen):
    t = screen([WAIT, DONE, Text("second answer")], YOLO)
    t.send("first")
    t.see("│ live-42")
    t.send("second")
    t.see("queued ❯ second")
    assert len(t.mock.turns) == 1
    box.write("go", "")
    t.see("second answer")


@pytest.mark.parametrize("key", ["Escape", "C-c"])
def test_cancelling_keeps_the_draft_and_the_queue(screen, key):
    t = screen([WAIT, DONE], YOLO)
    t.send("first")
    t.see("│ live-42")
    t.type("queued\rdraft")
    t.see("❯ draft")
    t.press(key)
    t.idle("Cancelled.", "❯ queued\n  draft")
    assert len(t.mock.turns) == 1


def test_newline_keys_and_a_huge_paste_never_submit(screen):
    t = screen([DONE])
    t.type("a\nb\x1b[13;2uc\x1b\rd\\\r")
    t.see("❯ a\n  b\n  c\n  d\n")
    pasted = "0123456789" * 10 + "\n"
    t.paste(pasted * 10_000)
    t.see("[paste 1: 10000 lines]")
    assert not t.mock.turns
    t.press("Enter")
    t.idle("done")
    assert f"a\nb\nc\nd\n{pasted * 9_999}" in t.prompts()[0]


def test_a_folded_paste_is_never_a_command(box, screen):
    t = screen([DONE])
    t.paste("!touch made\n" + "#\n" * 20)
    t.see("[paste 1")
    t.press("Enter")
    t.idle("done")
    assert not (box.ws / "made").exists()
    t.send("!touch made")
    eventually((box.ws / "made").exists)


def test_the_cursor_sits_at_the_caret(screen):
    t = screen([])
    t.type("日本e\u0301👩\u200d💻x")
    t.press("Left")
    eventually(lambda: t.ask("cursor_x") == "11")
    t.press("Left", "Left", "Left")
    eventually(lambda: t.ask("cursor_x") == "4")
    assert "日本" in t.text().splitlines()[int(t.ask("cursor_y"))]


def test_history_outlives_the_program_and_can_be_searched(screen):
    t = screen([Text("one"), Text("two")])
    t.type("about apples\rabout pears\r")
    t.idle("two")
    t.send("/quit")
    t.see("status=0", "bulkhead -r ")
    t.launch()
    t.see("mock ·")
    t.press("Up")
    t.see("❯ about pears")
    t.press("C-r")
    t.send("appl")
    t.until(lambda shown: "❯ about apples" in shown and "Earlier" not in shown)


def test_files_complete(box, screen):
    box.write("src/parser.c", "int marker;\n")
    t = screen([DONE])
    t.type("see @pars")
    t.see("› src/parser.c")
    t.press("Tab")
    t.see("❯ see @src/parser.c")


def test_vim_keys(box, screen):
    box.config = "ui.simple_mode = false"
    t = screen([])
    t.type("one two three")
    t.press("Escape")
    t.see("◆ one")
    t.type("0dwA!")
    t.see("❯ two three!")


def test_the_editor_fills_the_draft(box, screen):
    editor = box.write(box.top / "editor", '#!/bin/sh\nread word\necho " $word" >>"$1"\n', 0o755)
    box.env["EDITOR"] = str(editor)
    t = screen([])
    t.type("before")
    t.press("C-g")
    t.lose("mock ·")
    t.send("after")
    t.see("❯ before after", "mock ·")
    assert not t.mock.turns


def test_scrolling_stays_put_while_output_arrives(box, screen):
    t = screen([numbered(100), WAIT, Text("the end")], YOLO)
    t.type("first\rsecond\r")
    t.see("│ live-42")
    t.press("PageUp", "PageUp", "PageUp")
    top = t.until(lambda shown: "More below" in shown and "line-0075" in shown).splitlines()[:10]
    box.write("go", "")
    assert t.idle().splitlines()[:10] == top
    t.press("End")
    t.see("the end")
    t.send("/find line-0003")
    t.see("line-0003")


def test_output_unfolds(screen):
    t = screen([shell("seq 101 115"), DONE], YOLO, size=(80, 40))
    t.send("go")
    assert "│ 102" not in t.idle("│ 115", "done")
    t.press("Tab", "Up", "Right")
    t.see("│ 102")


def test_copying_gives_the_source(screen):
    source = "**bold** " + "word " * 40 + "end"
    t = screen([Text(source)])
    t.send("go")
    t.idle("end")
    t.send("/copy")
    t.see("Copied")
    assert t.tmux("show-buffer") == source


def test_text_cannot_drive_the_terminal(screen):
    t = screen([Text("a\x1b]2;owned\x07\x1b[2Jb\u202e")])
    t.send("go")
    t.see("a\\x1b]2;owned\\x07\\x1b[2Jb\\u{202e}")
    assert t.ask("pane_title") != "owned"


@pytest.mark.parametrize("mode", ["--fullscreen", "--minimal"])
def test_a_key_redraws_little_and_idleness_nothing(box, screen, mode):
    t = screen([numbered(30)], mode)
    t.send("go")
    t.idle("line-0029")
    log = box.write(box.top / "output", "")
    t.tmux("pipe-pane", f"cat >{log}")
    t.type("Z")
    written = eventually(lambda: b"Z" in log.read_bytes() and log.read_bytes())
    assert len(written) < 200 and b"line" not in written and b"[2J" not in written
    status = Path(f"/proc/{t.pid('screen')}/status")

    def slept_through():
        before = status.read_text().partition("voluntary")[2]
        time.sleep(0.5)
        return status.read_text().partition("voluntary")[2] == before

    eventually(slept_through)


def test_minimal_mode_prints_each_line_once_through_resizes(screen):
    t = screen([numbered(60)], "--minimal")
    t.send("go")
    t.idle("line-0059")
    for n in range(50):
        t.resize(40 + n * 7 % 60, 20 + n % 9)
        t.type("x")
        t.until(lambda shown: shown.count("x") >= n + 1)
    t.see("mock ·")
    history = t.history()
    assert [history.count(f"line-{n:04}") for n in range(60)] == [1] * 60
    assert (history.count("mock ·"), t.ask("alternate_on")) == (1, "0")


def test_no_color(box, screen):
    for value, coloured in ("", True), ("1", False):
        box.env["NO_COLOR"] = value
        t = screen([Text("`code`")])
        t.send("go")
        t.idle("code")
        assert ("[36m" in t.text("-e") or "[38;5" in t.text("-e")) == coloured


@pytest.mark.parametrize("how", ["quit", "suspend", signal.SIGTERM, signal.SIGKILL])
def test_the_terminal_is_put_back(screen, how):
    t = screen([])
    t.send("/quit")
    t.see("status=0", "shell>")
    before = t.modes()
    t.launch()
    t.see("mock ·")
    assert t.modes() != before
    if isinstance(how, str):
        t.press(*(["C-z"] if how == "suspend" else ["C-d", "C-d"]))
    else:
        os.kill(t.pid("screen"), how)
    t.see("shell>", {"quit": "status=0", "suspend": "Stopped"}.get(how, "status=1"))
    eventually(lambda: t.modes() == before)
    if how == "suspend":
        t.send("fg")
        t.see("mock ·")
        t.type("back")
        t.see("❯ back")


def test_without_a_terminal_it_names_the_alternative(box):
    run = box.run([], prompt=None)
    assert run.code != 0 and "-p" in run.stderr


def test_a_diff_has_the_files_line_numbers_and_marks_the_changed_word(box, screen):
    box.write("a", "".join(f"value {n} = old_{n % 20};\n" for n in range(1, 40)))
    t = screen([edit("a", "old_10;", "new_10;", replace_all=True), DONE], YOLO, size=(80, 40))
    t.send("go")
    shown = t.idle("done", "10 - value 10 = old_10;", "10 + value 10 = new_10;")
    assert "     + value 30 = new_10;" in shown
    assert re.search(r"\[1;4m(\x1b\[\d+m)*new_10\x1b", t.text("-e"))


def test_enter_twice_sends_a_queued_prompt_now(screen):
    t = screen([WAIT, Text("second answer")], YOLO)
    t.send("first")
    t.see("│ live-42")
    t.send("second")
    t.see("queued ❯ second")
    t.press("Enter")
    t.see("Again to cancel")
    t.until(lambda shown: "second answer" in shown or t.press("Enter"))
    t.see("Cancelled.")


def test_a_mistyped_command_is_held_back_once(screen):
    t = screen([DONE])
    t.send("/tmp is full")
    t.see("No such command", "❯ /tmp is full")
    assert not t.mock.turns
    t.press("Enter")
    t.idle("done")
    t.send("/approve")
    assert "  ask ·" in t.see("❯ /always-approve")


def test_some_commands_do_not_wait_for_the_turn(screen):
    t = screen([WAIT, DONE], YOLO)
    t.send("first")
    t.see("│ live-42")
    t.type("/auto\r/rename Busy\r/status\r/compact\r")
    t.see("  auto ·", "Title: Busy", "queued ❯ /compact", "Esc cancels")


def test_reported_control_keys_keep_their_meaning(box, screen):
    box.config = "ui.simple_mode = false"
    t = screen([])
    t.type("one two\x1b[45;6u")  # Ctrl+_
    t.until(lambda shown: "❯ one\n" in shown)
    t.type("\x1b[91;5u")  # Ctrl+[
    t.see("◆ one")


def test_a_prompt_past_the_limit_stays_in_the_draft(screen):
    t = screen([DONE])
    t.paste("x" * (8 << 20) + "y")
    t.see("[paste 1")
    t.press("Enter")
    t.see("Over 8 MiB", "[paste 1")
    assert not t.mock.turns


def test_a_turn_that_a_task_began_can_be_cancelled(box, screen):
    task = shell("until [ -e ended ]; do sleep 0.05; done", background=True)
    t = screen([task, Text("started"), WAIT, DONE], YOLO)
    t.send("go")
    t.idle("started")
    box.write("ended", "")
    t.see("│ live-42")
    t.send("next")
    t.see("queued ❯ next")
    t.press("Escape")
    t.idle("─\n❯ next")


def test_ctrl_c_belongs_to_the_editor(box, screen):
    script = """#!/bin/sh\ntrap 'echo edited >"$1"; exit 0' INT\necho ready\nread word\n"""
    box.env["EDITOR"] = str(box.write(box.top / "editor", script + "exit 1\n", 0o755))
    t = screen([])
    t.press("C-g")
    t.see("ready")
    t.press("C-c")
    t.see("❯ edited", "mock ·")
    assert not list(box.grok.glob("bulkhead/prompt-*"))


def test_a_killed_monitor_leaves_the_terminal_usable(screen):
    t = screen([])
    child = Path(f"/proc/{t.pid('screen')}/cmdline")
    assert t.modes()[1] == "111"
    os.kill(t.pid("bulkhead"), signal.SIGKILL)
    eventually(lambda: t.modes()[1] == "001")
    eventually(lambda: subprocess.run(["cat", child], capture_output=True).stdout == b"")
    t.send("echo $((6 * 7))")
    t.see("\n42\n")
