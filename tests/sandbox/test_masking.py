"""Known secrets do not reach the model through tools."""

import base64
import json
import os
import random
import shutil
import signal
from pathlib import Path

import hosts
import pytest
from harness import DONE, KEY, YOLO, edit, read, shell, write
from hosts import on, sh, turns
from mockmodel import Call, Text

host = hosts.host
SECRET = "Zq7dummy81Xk4vT9"
MASK = "[masked secret API_TOKEN]"
DOTENV = f"PORT=3000\nDEBUG=true\nAPI_TOKEN={SECRET}\nSTAGE=development\n"
MCP_SERVER = Path(__file__).parents[1] / "servers/toyserver.py"


def create_project(box, dotenv=DOTENV):
    box.write(".gitignore", ".env\n*.pem\n")
    box.repo()
    return box.write(".env", dotenv)


def get_requests(mock):
    return b"".join(turn.raw for turn in mock.turns).decode()


def find_fragments(text, secret=SECRET, length=4):
    fragments = (secret[start : start + length] for start in range(len(secret) - length + 1))
    return [fragment for fragment in fragments if fragment in text]


def test_tokens_in_urls_and_unusual_names_are_masked(box):
    url = f"https://example.com/hooks/a1B2c3{SECRET}"
    create_project(box, f"ALERTS_URL={url}\nadminPass=Spring27w\nDOCS=https://example.com/guide\n")
    (result,) = box.calls(read(".env"))
    assert SECRET not in result and "Spring27w" not in result and "example.com/guide" in result


@on(*hosts.ALL)
def test_dotenv_is_masked_for_the_model_and_readable_by_programs(box, host):
    create_project(box)
    results = box.calls(
        read(".env"),
        Call("grep", {"pattern": "API_", "path": ".env"}),
        shell(". ./.env; echo $API_TOKEN | tee seen.out"),
    )
    assert DOTENV.replace(SECRET, MASK) in results[0]
    assert all(MASK in result and SECRET not in result for result in results)
    assert (box.ws / "seen.out").read_text() == f"{SECRET}\n"


@pytest.mark.parametrize("profile", ["strict", "workspace", "read-only", "off"])
def test_every_profile_masks_without_a_repository(box, profile):
    box.write("services/api/.env.local", DOTENV)
    (result,) = sh(box, "cat services/api/.env.local", profile=profile)
    assert DOTENV.replace(SECRET, MASK) in result


def test_ordinary_values_and_tracked_files_stay_unmasked(box):
    source = 'connect(user="postgres", password="postgres", port=3000)  # development\n'
    box.write("db.py", source)
    box.write(".env.test", "API_TOKEN=Fixture0123456789\n")
    ordinary = """TOKEN_TTL=3600\nAUTH_ENABLED=true\nMODEL=claude-3-5-sonnet-20241022
API_URL=https://api.example.com/v2/items\nOTHER_KEY=your-key-here\nSSL_KEY=/etc/ssl/a.key
COMMIT_SHA=9fceb02d0ae598e95dc970b74767f19372d61af8\nALIAS_TOKEN=${API_TOKEN}\n"""
    weak = "DB_PASSWORD=postgres\nDATABASE_URL=postgres://postgres:postgres@localhost/app\n"
    create_project(box, ordinary + weak)
    code, fixture, dotenv = sh(box, "cat db.py", "cat .env.test", "cat .env")
    assert code == f"exit: 0\n{source}" and "Fixture0123456789" in fixture
    assert ordinary in dotenv and "DB_PASSWORD=[masked secret DB_PASSWORD]\n" in dotenv
    assert "postgres://postgres:[masked secret DATABASE_URL]@localhost/app" in dotenv


def test_key_files_and_repository_credentials_are_masked(box):
    create_project(box, "")
    body = base64.encodebytes(random.Random(1).randbytes(900)).decode()
    pem = f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n"
    box.write("certs/server.pem", pem)
    box.write("service-account.json", json.dumps({"project": "shop", "client_secret": SECRET}))
    box.git("remote", "add", "origin", "https://ann:Rm8dummy31Pw@git.example.com/a")
    box.git("config", "http.extraheader", "AUTHORIZATION: basic eDpkdW1teTEyMw==")
    key, account, config = box.calls(
        read("certs/server.pem"), read("service-account.json"), shell("git config --local -l")
    )
    assert "BEGIN PRIVATE KEY" in key and not find_fragments(key, body.replace("\n", ""), 8)
    assert "shop" in account and SECRET not in account
    assert "@git.example.com/a" in config and "Rm8dummy" not in config and "eDpk" not in config


@on(hosts.FULL, hosts.UBUNTU)
def test_files_that_appear_change_or_vanish_are_masked(box, host):
    create_project(box)
    results = sh(
        box,
        "cat .env; rm .env",
        "mkdir -p a/b; echo KEY_SECRET=N3w$((6*7))Value7 | tee a/b/.env",
        "echo KEY_SECRET=Th1rd$((6*7))Value | tee -a a/b/.env",
    )
    assert MASK in results[0]
    assert all("KEY_SECRET=[masked secret KEY_SECRET]\n" in result for result in results[1:])


def test_secrets_that_bulkhead_knows_are_masked(box):
    values = {name: f"{name}7Dummy9Value" for name in ("Env", "Npm", "Header")}
    box.env["GH_TOKEN"] = values["Env"]
    box.write(box.home / ".npmrc", f"//example.com/:_authToken={values['Npm']}\n")
    box.config = f"""[mcp_servers.remote]\nurl = "http://127.0.0.1:1/"
        headers = {{ Authorization = "Bearer {values["Header"]}" }}"""
    box.write("log.txt", " ".join([KEY, *values.values(), "ordinary"]))
    (result,) = box.calls(read("log.txt"))
    assert result.count("[masked secret ") == 4 and "ordinary" in result
    assert "Dummy9" not in result and KEY not in result


def test_every_route_to_the_model_is_masked(box):
    create_project(box)
    script = box.write("toy.py", MCP_SERVER.read_text())
    box.config = f'[mcp_servers.toy]\ncommand = "python3"\nargs = ["-S", "{script}"]\n'
    context = """jq -Rs '{hookSpecificOutput: {hookEventName: "%s",
        additionalContext: ("%s " + .)}}' < "$GROK_WORKSPACE_ROOT/.env" """
    events = {
        event: [{"hooks": [{"type": "command", "command": context % (event, event)}]}]
        for event in ("SessionStart", "PostToolUse")
    }
    box.write(box.grok / "hooks/a.json", json.dumps({"hooks": events}))
    mcp_input = {"tool_name": "toy__readFile", "tool_input": {"path": str(box.ws / ".env")}}
    calls = [
        Call("use_tool", mcp_input),
        edit(".env", "API_TOKEN=guess\nSTAGE=development", "x"),
        shell("echo from-task $(grep API .env)", background=True),
        shell("sleep 0.5"),
    ]
    run = box.run([*calls, DONE, DONE], YOLO, prompt="see @.env")
    requests = get_requests(run.mock)
    assert SECRET not in requests
    masked = json.dumps(DOTENV.replace(SECRET, MASK))[1:-1]
    for text in f"SessionStart {masked}", f"PostToolUse {masked}", f"from-task API_TOKEN={MASK}":
        assert text in requests
    assert run.results[0].startswith(DOTENV.replace(SECRET, MASK))
    assert MASK in run.results[1].partition("A hook says")[0]


def test_typed_command_is_masked_for_the_model_only(box):
    create_project(box)
    client = box.acp([DONE])
    client.call("_bulkhead/shell", sessionId=client.new(), command="cat .env")
    client.prompt()
    assert SECRET in json.dumps(client.messages)
    assert MASK in get_requests(client.mock) and SECRET not in get_requests(client.mock)


def test_secret_split_by_a_cut_or_page_is_masked(box):
    create_project(box)
    box.config = "[toolset.bash]\noutput_byte_limit = 2000\n"
    calls = []
    for inside in range(1, len(SECRET), 2):
        head, tail = "." * (1000 - inside), "." * (1000 - inside)
        box.write(f"ends{inside}", f"{head}{SECRET}{'.' * 3000}{SECRET}{tail}")
        box.write(f"line{inside}", f"{'.' * (8192 - inside)}{SECRET}{'.' * 100}\n")
        calls += [
            shell(f"cat ends{inside}"),
            Call("grep", {"pattern": r"^\.", "path": f"ends{inside}"}),
            read(f"line{inside}"),
            read(f"line{inside}", column=8193),
        ]
    results = "\n".join(box.calls(*calls))
    assert "bytes cut here" in results and "line cut" in results and "omitted end" in results
    assert not find_fragments(results)


def test_no_edit_or_command_writes_a_mask_back(box):
    path = create_project(box)
    shown = DOTENV.replace(SECRET, MASK)
    *refusals, spanning, edited = box.calls(
        write(".env", shown + "NEW=1\n"),
        write("copy.txt", shown),
        edit(".env", "STAGE=development", f"COPY={MASK}"),
        shell(f"cat > .env <<'EOF'\n{shown}EOF"),
        edit(".env", f"API_TOKEN={MASK}\nSTAGE=development", f"API_TOKEN={MASK}\nSTAGE=test"),
        edit(".env", "PORT=3000", "PORT=4000"),
    )
    assert all(result.startswith(f"Not run: {MASK}") for result in refusals)
    assert "A mask is not in the file" in spanning and edited.startswith("Edited")
    assert path.read_text() == DOTENV.replace("3000", "4000")
    assert not (box.ws / "copy.txt").exists()


def test_mask_is_still_refused_after_resume(box):
    path = create_project(box)
    box.calls(read(".env"))
    call = write(".env", DOTENV.replace(SECRET, MASK))
    run = box.run([shell("true"), call, DONE], YOLO, "--continue")
    assert run.results[-1].startswith("Not run") and path.read_text() == DOTENV


def test_only_the_user_unmasks_and_only_one_read(box):
    create_project(box, f"{DOTENV}XAI_API_KEY={KEY}\n")
    unmask = read(".env", unmask=True)
    client = turns(box, unmask, unmask, read(".env"), flags=(YOLO,))
    assert "rejected" in client.step("reject-once") and SECRET not in get_requests(client.mock)
    approved = client.step("allow-once")
    assert SECRET in approved and KEY not in approved
    assert SECRET not in client.step()
    assert [request["_meta"]["kind"] for request in client.asked] == ["widen", "widen"]
    assert "unmasking" in box.command("audit").stdout


@pytest.mark.parametrize(
    "rule, is_shown",
    [("Read", False), ("Read(**)", False), ("Read(.env*)", False), ("Read(.env)", True)],
)
def test_headless_unmasking_needs_a_rule_that_names_the_file(box, rule, is_shown):
    create_project(box)
    results = box.calls(read(".env", unmask=True), read(".env"), flags=(YOLO, "--allow", rule))
    assert (SECRET in results[0]) == is_shown and MASK in results[1]


def test_project_rule_does_not_unmask(box):
    box.write(".claude/settings.json", json.dumps({"permissions": {"allow": ["Read(.env)"]}}))
    create_project(box)
    (result,) = box.calls(read(".env", unmask=True), flags=(YOLO, "--trust"))
    assert result.startswith("Not run")


def test_parallel_reads_are_masked_after_the_scanner_is_killed(box):
    create_project(box)
    reads = [read(f"d{index}/.env") for index in range(8)]
    client = turns(box, read(".env"), reads)
    assert MASK in client.step()
    pid = client.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    (scanner,) = [one for one in children if Path(f"/proc/{one}/comm").read_text() == "secrets\n"]
    os.kill(int(scanner), signal.SIGKILL)
    for index in range(8):
        box.write(f"d{index}/.env", f"API_TOKEN=Fresh{index}Value99\n")
    client.step()
    assert all(MASK in result for result in client.results[-8:]) and len(client.results) == 9


@on(hosts.FULL, hosts.CONTAINER)
def test_masking_continues_in_a_recreated_workspace(box, host):
    create_project(box)
    client = turns(box, read(".env"), shell("cat app/.env"))
    assert MASK in client.step()
    shutil.rmtree(box.ws)
    box.write("app/.env", "API_TOKEN=Second7Value99\n")
    assert f"API_TOKEN={MASK}" in client.step()


def test_subagent_gets_masks_and_cannot_unmask_unasked(box):
    create_project(box)
    task = Call("spawn_subagent", {"prompt": "look", "description": "look", "background": False})
    script = [task, read(".env"), read(".env", unmask=True), Text("seen"), DONE]
    requests = get_requests(box.run(script, YOLO).mock)
    assert MASK in requests and "It would show the model secret values" in requests
    assert SECRET not in requests
