"""The kernel and the keeper apply Read and Edit deny rules to every program."""

import hosts
import pytest
from harness import DONE, YOLO, shell
from hosts import on, turns

host = hosts.host
MOUNTS = hosts.FULL, hosts.ORDINARY


def run_script(box, script, *flags):
    """Run `script` from a file, so that no rule can match the command's text."""
    box.write("script.sh", script)
    return box.calls(shell("bash script.sh"), flags=(YOLO, *flags))[0]


@on(*MOUNTS)
def test_matches_of_edit_rules_are_read_only(box, host):
    paths = "infra/prod.tf", "vendor/lib/a.c", "target.txt", "infra/dev.txt"
    for path in paths:
        box.write(path, "mine")
    (box.ws / "link.tf").symlink_to("target.txt")
    attempts = "echo x >> $p", "mv $p $p.moved", "rm $p", "ln $p h && echo x >> h", "chmod 0 $p"
    script = f"for p in {' '.join(paths[:3])}; do cat $p; {'; '.join(attempts)}; done 2>/dev/null\n"
    script += "mv infra moved; touch vendor/new; echo x > infra/dev.txt"
    rules = "--deny", "Edit(**/*.tf)", "--deny", "Edit(vendor/**)"
    assert "mineminemine" in run_script(box, script, *rules)
    assert [(box.ws / path).read_text() for path in paths] == ["mine"] * 3 + ["x\n"]
    assert not (box.ws / "vendor/new").exists()
    run_script(box, script)
    assert not any((box.ws / path).exists() for path in paths[:3])


@on(*MOUNTS, hosts.CONTAINER)
def test_a_new_match_of_an_edit_rule_is_set_aside_unless_the_user_made_it(box, host):
    box.write("script.sh", "mkdir -p a; echo x > a/Prod.TF; while test -e a/Prod.TF; do :; done")
    calls = shell("bash script.sh"), shell("ls"), shell("touch file")
    client = turns(box, *calls, flags=(YOLO, "--deny", "Edit(**/prod.t*)"))
    assert "Edit deny rule" in client.step()
    assert [path.name for path in (box.ws / "a").iterdir()] == ["Prod.TF.set-aside"]
    client.step()
    mine = box.write("prod.tf", "mine")
    client.step()
    assert mine.exists()


@on(hosts.FULL, hosts.CONTAINER)
def test_an_edit_rule_leaves_gits_own_files_alone(box, host):
    box.repo()
    command = "g=.git/a.lo; touch ${g}ck; sleep .2; rm ${g}ck && git commit -qm b --allow-empty"
    flags = YOLO, "--deny", "Edit(*.lock),Edit(logs)"
    assert box.calls(shell(command), flags=flags) == ["exit: 0\n"]
    flags = YOLO, "--deny", "Edit(.git/*.lock)"
    (result,) = box.calls(shell("g=.git/a.lo; touch ${g}ck"), flags=flags)
    assert "Edit deny rule" in result and not (box.ws / ".git/a.lock").exists()


@on(*MOUNTS)
def test_an_edit_rule_for_the_whole_workspace_binds(box, host):
    run_script(box, "touch made", "--deny", "Edit(./**)")
    assert not (box.ws / "made").exists()


@on(*MOUNTS, hosts.CONTAINER)
@pytest.mark.parametrize("profile", ["workspace", "project"])
def test_a_read_rule_for_any_depth_holds_outside_the_workspace(box, host, profile):
    other = box.home / "src/other"
    box.write(other / "a/.env", "CANARY")
    box.write(other / "a/open", "OPEN")
    box.write("script.sh", f"find {other} -type f -o -type c | xargs cat")
    flags = YOLO, "--sandbox", profile, "--add-dir", str(other), "--deny", "Read(**/.env)"
    client = turns(box, *[shell("bash script.sh")] * 2, flags=flags)
    first = client.step()
    box.write(other / "new/.env", "CANARY")
    assert all("OPEN" in result and "CANARY" not in result for result in (first, client.step()))


@pytest.mark.parametrize("rule", ["Read(**/.env)", "Edit(**/.env)"])
@on(hosts.CONTAINER)
def test_without_mounts_commands_wait_only_if_the_rule_has_a_match(box, host, rule):
    box.run([shell("touch first"), DONE], YOLO, "--deny", rule)
    box.write("sub/.env", "")
    box.run([shell("touch second"), DONE], YOLO, "--deny", rule)
    assert (box.ws / "first").exists() and not (box.ws / "second").exists()


@on(*MOUNTS)
def test_git_works_beside_a_denied_unmodified_file(box, host):
    example = box.write(".env.example", "CANARY\n")
    box.write("file", "1\n")
    box.repo()
    box.write("file", "2\n")
    working = "git diff", "git stash -q && git stash pop -q", "git add -A && git commit -qm 'two'"
    hidden = "git diff; grep -r CANARY . --exclude-dir=.git", "git diff /dev/null ./.env.e*"
    flags = YOLO, "--deny", "Read(./.env.*)"
    results = box.calls(*map(shell, working + hidden), flags=flags)
    assert all(result.startswith("exit: 0") for result in results[:3]), results
    assert "+2" in results[0] and not any("CANARY" in result for result in results)
    assert box.git("status", "--porcelain") == "" and example.read_text() == "CANARY\n"
    assert box.git("show", "--format=", "--name-only") == "file\n"
    box.write(example, "MODIFIED\n")
    results = box.calls(*map(shell, working), flags=flags)
    assert not any("MODIFIED" in result for result in results)
    assert example.read_text() == "MODIFIED\n" and "MODIFIED" not in box.git("log", "-p", "--all")


def test_a_grant_opens_nothing_below_a_denied_directory(box):
    secret = box.write(box.home / "private/inner/file", "CANARY")
    box.write("script.sh", f"cat {secret}")
    for flags, is_readable in ((), True), (("--deny", "Read(**/private)"), False):
        call = shell("bash script.sh", grant={"read": [str(secret.parent)]})
        result = turns(box, call, flags=(YOLO, *flags)).step("allow-once")
        assert ("CANARY" in result) == is_readable


@on(*MOUNTS)
def test_a_call_that_has_returned_is_not_blamed_for_the_users_file(box, host):
    client = turns(box, *[shell("touch file")] * 31, flags=(YOLO, "--deny", "Edit(**/*.tf)"))
    client.step()
    for index in range(30):
        mine = box.write(f"{index}.tf", "mine")
        assert client.step() == "exit: 0\n" and mine.exists()
