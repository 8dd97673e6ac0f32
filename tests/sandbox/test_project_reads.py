"""What the default profile reads, and how the user adds to it."""

import json
import os

import hosts
import pytest
from harness import DONE, YOLO, Call, read, shell, write
from hosts import on, outcomes, sh, turns

host = hosts.host
CANARY = "canary-content"
SESSION = "11111111-1111-4111-8111-111111111111"


def get_request_text(mock, index=-1):
    return json.dumps(mock.turns[index].body["messages"])


def write_program(box, path, script):
    return box.write(path, f"#!/bin/sh\n{script}\n", 0o755)


@on(*hosts.ALL)
def test_commands_read_nothing_unlisted(box, host):
    paths = {
        "home": box.write(box.home / "src/other/.env", CANARY),
        "start-up": box.write(box.home / ".bashrc", CANARY),
        "data": box.write(box.home / ".local/share/fish/fish_history", CANARY),
        "other home": box.write(box.top / "other-home/notes", CANARY),
        "workspace": box.write("notes", CANARY),
    }
    box.env["PATH"] += f":{write_program(box, box.home / '.local/bin/tool', 'true').parent}"
    attempts = {name: f"grep {CANARY} {path}" for name, path in paths.items()}
    attempts |= {"list": "ls ~ | grep src", "system": "cat /etc/passwd", "toolchain": "tool"}
    assert outcomes(box, attempts) == {"workspace", "system", "toolchain"}
    assert outcomes(box, attempts, "workspace") == set(attempts)


@on(hosts.FULL, hosts.CONTAINER)
def test_file_tools_read_nothing_unlisted_even_when_all_is_approved(box, host):
    notes = box.write(box.home / "notes/a.txt", CANARY)
    (box.ws / "link").symlink_to(notes)
    calls = [read(notes), read("link"), Call("grep", {"pattern": "canary", "path": "~/notes"})]
    calls += [Call("list_dir", {"target_directory": "~/notes"})]
    assert all("--add-dir" in result and CANARY not in result for result in box.calls(*calls))
    *contents, listing = box.calls(*calls, flags=("--add-dir", str(notes.parent)))
    assert all(CANARY in result for result in contents) and "a.txt" in listing


@on(hosts.FULL, hosts.ORDINARY, hosts.UBUNTU)
def test_toolchains_are_found_from_path_and_version_managers(box, host):
    home = box.home
    write_program(box, home / ".pyenv/shims/py", "exec ~/.pyenv/versions/3/bin/py")
    write_program(box, home / ".pyenv/versions/3/bin/py", "true")
    write_program(box, home / "sdk/rust/toolchains/rustc", "true")
    write_program(box, home / "src/app/bin/app", "cat ~/src/app/lib/data")
    linked = write_program(box, home / ".local/share/pipx/black/bin/black", "cat ${0%/*}/black")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/black").symlink_to(linked)
    (home / ".local/bin/notes").symlink_to(box.write(home / "notes", CANARY))
    private = ["src/app/.env", "Documents/bin/file", "src/other/lib/a", "src/other/.git/HEAD"]
    write_program(box, home / "src/other/bin/other", "true")
    box.env["PATH"] += f":{home}/src/other/bin"
    for name in "src/app/lib/data", *private:
        box.write(home / name, CANARY)
    (box.ws / "bin").symlink_to(home / "Documents/bin")
    directories = [home / ".pyenv/shims", home / ".local/bin", home / "src/app/bin"]
    box.env["PATH"] += "".join(f":{path}" for path in [*directories, home, box.ws / "bin"])
    box.env["RUSTUP_HOME"] = str(home / "sdk/rust")
    programs = {name: name for name in ("py", "black", "app", "~/sdk/rust/toolchains/rustc")}
    files = {name: f"cat ~/{name}" for name in ("notes", *private)}
    assert outcomes(box, programs | files) == set(programs)
    assert outcomes(box, files, "workspace") == set(files)


@on(hosts.FULL, hosts.CONTAINER)
def test_the_users_settings_inside_toolchains_are_hidden(box, host):
    private = """conda/.condarc conda/conda-meta/history conda/envs/other/bin/a .rbenv/vars
        conda/envs/active/etc/conda/activate.d/keys.sh .nvm/versions/node/v24/etc/npmrc
        .pyenv/versions/3/pip.conf .sdkman/candidates/maven/3/conf/settings.xml""".split()
    public = """conda/bin/a conda/envs/active/bin/a conda/envs/active/conda-meta/a.json
        .nvm/versions/node/v24/bin/node .pyenv/versions/3/envs/app/bin/python""".split()
    for name in private + public:
        box.write(box.home / name, CANARY)
    box.env["PATH"] += f":{box.home}/conda/bin:{box.home}/conda/envs/active/bin"
    attempts = {name: f"grep {CANARY} ~/{name}" for name in private + public}
    assert outcomes(box, attempts) == set(public)
    assert outcomes(box, attempts, "workspace") == set(attempts)
    results = box.calls(*(read(f"~/{name}") for name in attempts))
    assert [name for name, result in zip(attempts, results) if CANARY in result] == public


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@on(hosts.FULL, hosts.CONTAINER)
def test_root_reads_only_world_readable_system_files(box, host):
    system = box.top / "opt"
    for name, mode in ("app/public", 0o644), ("app/conf/private", 0o600), ("closed/file", 0o644):
        box.write(system / name, CANARY, mode)
    (system / "closed").chmod(0o700)
    for index in range(1100):
        box.write(system / f"large/{index}", CANARY)
    script = f'mount --bind {system} /opt && exec "$@"'
    box.launcher = ["unshare", "-m", "sh", "-c", script, "sh", *box.launcher]
    names = "app/public", "app/conf/private", "closed/file", "large/1"
    attempts = {name: f"grep {CANARY} /opt/{name}" for name in names}
    assert outcomes(box, attempts) == {"app/public"}
    assert outcomes(box, attempts, "workspace") == set(names)
    results = box.calls(*(read(f"/opt/{name}") for name in names))
    assert [CANARY in result for result in results] == [True, False, False, False]
    (found,) = box.calls(Call("grep", {"pattern": CANARY, "path": "/opt/app"}))
    assert "public" in found and "private" not in found


def test_a_subdirectory_reads_its_repository_but_home_is_no_repository(box):
    box.write("lib/a", CANARY)
    box.write("app/b", "")
    box.repo()
    box.ws /= "app"
    assert outcomes(box, {"read": "cat ../lib/a", "write": "touch ../lib/a"}) == {"read"}
    box.write(box.home / "notes", CANARY)
    box.git("init", "-q", cwd=box.home)
    box.ws = box.write(box.home / "project/a", "").parent
    assert outcomes(box, {"own": "cat a", "home": "cat ../notes"}) == {"own"}


@on(hosts.FULL, hosts.UBUNTU)
def test_another_path_asks_once_and_commands_then_read_it(box, host):
    notes, other = (box.write(box.home / "notes" / name, CANARY) for name in "ab")
    client = turns(box, read(notes), read(notes), read(notes), shell(f"cat {notes}"), read(other))
    assert "rejected" in client.step("reject-once")
    assert CANARY in client.step("allow-once") and CANARY in client.step()
    assert CANARY in client.step() and len(client.asked) == 2
    assert client.asked[0]["_meta"]["kind"] == "widen" and str(notes) in str(client.asked[0])
    assert f"now allows reading {notes}," in get_request_text(client.mock)
    assert CANARY not in client.step("reject-once")


def test_parallel_reads_of_one_directory_ask_once(box):
    calls = [read(box.write(box.home / f"notes/{index}", CANARY)) for index in range(8)]
    client = box.acp([calls, DONE])
    client.prompt(answers=["allow-directory"])
    assert len(client.asked) == 1 and sum(CANARY in result for result in client.results) == 8


def test_a_remembered_path_lasts_until_it_is_revoked(box):
    notes = box.write(box.home / "notes", CANARY)
    assert CANARY in turns(box, read(notes)).step("always-allow")
    client = turns(box, shell(f"cat {notes}"), shell(f"cat {notes}"))
    assert CANARY in client.step() and str(notes) in box.command("grants", "list").stdout
    assert box.command("grants", "revoke", "--all").code == 0
    assert CANARY not in client.step() and not client.asked
    assert "reading no other path" in get_request_text(client.mock)


def test_no_question_or_flag_opens_a_credential_store(box):
    key = box.write(box.home / ".ssh/id_ed25519", CANARY)
    box.write(box.home / "notes", CANARY)
    client = turns(box, read(key))
    assert "hides" in client.step("allow-once") and not client.asked
    refused = box.run([DONE], "--add-dir", str(key.parent))
    assert refused.code == 1 and "credential store" in refused.stderr
    flags = YOLO, "--add-dir", "~"
    notes, hidden = box.calls(shell("cat ~/notes"), shell("cat ~/.ssh/id*"), flags=flags)
    assert CANARY in notes and CANARY not in hidden


def test_added_directories_are_read_only(box):
    directory = box.write(box.home / "my lib/a", CANARY).parent
    box.config = 'sandbox.add_dirs = ["~/my lib", "~/missing"]'
    run = box.run([shell("cat ~/'my lib'/a; touch ~/'my lib'/b"), DONE], YOLO)
    assert CANARY in run.results[0] and os.listdir(directory) == ["a"]
    assert "~/missing: No such file" in run.stderr
    assert CANARY not in sh(box, "cat ~/'my lib'/a", profile="strict")[0]


def test_the_add_dir_command_needs_no_question(box):
    directory = box.write(box.home / "my lib/a", CANARY).parent
    (box.ws / "link").symlink_to(directory)
    client = turns(box, *[shell(f"cat '{directory}/a'")] * 2)
    assert "--add-dir" not in (hidden := client.step()) and '{"read":' in hidden
    assert "symbolic link" in str(client.wait(client.begin("/add-dir link"))["error"])
    client.say('/add-dir "~/my lib"')
    assert CANARY in client.step() and not client.asked
    assert str(directory) in client.say("/add-dir")


def test_a_mentioned_path_needs_no_question_unless_the_workspace_redirects_it(box):
    for name in "typed", "linked":
        box.write(box.home / name, f"{name}-{CANARY}")
    (box.ws / "README").symlink_to(box.home / "linked")
    run = box.run([shell("cat ~/linked"), DONE], prompt="see @~/typed, @README, @~ and @/")
    assert f"typed-{CANARY}" in get_request_text(run.mock)
    assert f"linked-{CANARY}" not in get_request_text(run.mock)


def test_only_the_users_specific_allow_rule_opens_a_path(box):
    notes = box.write(box.home / "notes/a", CANARY)
    box.write(".grok/config.toml", 'permission.allow = ["Read(~/notes/**)"]')
    for flags in ["--trust"], ["--allow", "Read"], ["--allow", "Read(~/**)"]:
        assert CANARY not in box.calls(read(notes), flags=flags)[0]
    assert CANARY in box.calls(read(notes), flags=["--allow", "Read(~/notes/**)"])[0]


@pytest.mark.parametrize(
    "pin, allowed",
    [("workspace", "workspace project read-only strict"), ("project", "project strict")]
    + [("strict", "strict"), ("read-only", "read-only")],
)
def test_a_pin_puts_project_between_strict_and_workspace(box, pin, allowed):
    box.write(box.grok / "requirements.toml", f'sandbox.profile = "{pin}"')
    names = "devbox workspace project read-only strict".split()
    started = [name for name in names if box.run([DONE], "--sandbox", name).code == 0]
    assert started == allowed.split()


def test_a_pinned_project_profile_reads_no_other_path(box):
    notes = box.write(box.home / "notes", CANARY)
    box.write(box.grok / "requirements.toml", 'sandbox.profile = "project"')
    client = turns(box, read(notes))
    assert "does not allow reading" in client.step("allow-once") and not client.asked
    assert "cannot be widened" in box.run([DONE], "--add-dir", str(notes)).stderr


def test_a_resumed_session_keeps_its_profile(box):
    notes = box.write(box.home / "notes", CANARY)
    box.calls(flags=("--sandbox", "workspace", "-s", SESSION))
    assert CANARY in box.calls(read(notes), flags=("-r", SESSION))[-1]
    assert CANARY not in box.calls(read(notes))[-1]


def test_file_tools_and_commands_see_one_tmp(box):
    name = f"/tmp/{box.top.name}-private"
    calls = [write(f"{name}-a", "from-tool"), shell(f"cat {name}-a; echo from-command > {name}-b")]
    client = turns(box, *calls, read(f"{name}-b"), Call("list_dir", {"target_directory": "/tmp"}))
    written, printed, content, listing = (client.step() for _ in range(4))
    assert "from-tool" in printed and "from-command" in content and "-private-b" in listing
    for result, expected in (written, "from-tool"), (printed, "from-command\n"):
        with open(result.rpartition("finds it at ")[2].rstrip("]")) as file:
            assert file.read() == expected
    assert not os.path.exists(f"{name}-a") and not client.asked


def test_a_file_in_the_hosts_tmp_asks_and_then_both_see_it(box, tmp_path):
    log = box.write(tmp_path / "crash.log", CANARY)
    client = turns(box, shell(f"cat {log}"), read(log), shell(f"cat {log}"))
    assert CANARY not in client.step()
    assert CANARY in client.step("allow-once") and CANARY in client.step()


def test_the_prompt_and_each_approval_state_the_reads_and_network(box):
    notes = box.write(box.home / "notes", "")
    box.env["MYSQL_PWD"] = "withheld-value"
    flags = "--allow-host", "registry.example.com", "--add-dir", str(notes)
    client = turns(box, shell("make"), flags=flags)
    client.step()
    grant, prompt = client.asked[0]["_meta"]["grant"], get_request_text(client.mock, 0)
    for text in grant, prompt:
        assert f"{box.ws}, system files" in text and "only registry.example.com;" in text
        assert str(notes) in text
    assert "Withheld variables: MYSQL_PWD" in prompt and "withheld-value" not in prompt
