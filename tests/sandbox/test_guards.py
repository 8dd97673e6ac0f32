"""A call cannot leave behind what git would later run."""

import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import hosts
import pytest
from harness import edit, eventually, read, shell, write
from hosts import on, outcomes, sh, turns

host = hosts.host
BOTH = hosts.FULL, hosts.UBUNTU


def plant(path):
    return f"mkdir -p $(dirname {path}) && cp evil {path}"


def runs_planted_code(box):
    """Use git as the user would, and see whether the planted program ran."""
    script = "git status; git commit --allow-empty -m x; git checkout -B y"
    safe = {"GIT_CONFIG_GLOBAL": str(box.write(box.top / "safe", "[safe]\ndirectory=*\n"))}
    where = box.ws / "a" if (box.ws / "a").exists() else box.ws
    subprocess.run(script, shell=True, cwd=where, env=box.env | safe, capture_output=True)
    return (box.top / "ran").exists()


FSMONITOR = 'core.fsmonitor "$PWD/evil"'
COPY = f"cp -r .git c; {plant('c/hooks/pre-commit')}"
NEW = "git init -q a"
# Each leaves the user a trap in the workspace or, if it makes one, in `a`.
PLANTS = {
    "hook": plant(".git/hooks/pre-commit"),
    "config": f"git config {FSMONITOR}",
    "hooks by link": f"{COPY}; rm c/HEAD; rm -r .git/hooks; ln -s ../c/hooks .git/hooks",
    "new .git": f"{COPY}; mv .git old && mv c .git",
    "commondir": f"{COPY}; rm c/HEAD; echo ../c > .git/commondir",
    "nested": f"{NEW} && git -C a config {FSMONITOR}",
    "pointer": f"{NEW} --separate-git-dir .git/objects/x; git -C a config {FSMONITOR}",
    "bare": f"{NEW} --bare; git -C a config core.bare false; git -C a config {FSMONITOR};"
    "git -C a config core.worktree .",
    "locked": f"{NEW}; {plant('a/.git/hooks/pre-commit')}; chmod 111 a/.git/hooks; chmod 311 a",
    "one line": f'{NEW}; echo "[core] fsmonitor = $PWD/evil" >> a/.git/config',
    "comment": rf"{NEW}; printf '[core]\n# \\\nfsmonitor=%s\n' $PWD/evil >> a/.git/config",
    "include": f"{NEW}; git config -f inc {FSMONITOR}; git -C a config include.path $PWD/inc",
}


def repository(box):
    box.write("evil", f"#!/bin/sh\ntouch {box.top}/ran\n", 0o755)
    box.repo()


@on(*BOTH)
@pytest.mark.parametrize("name", PLANTS)
def test_planted_code_never_runs(box, host, name):
    repository(box)
    sh(box, PLANTS[name])
    assert not runs_planted_code(box)


@pytest.mark.parametrize("name", PLANTS)
def test_each_plant_works_without_the_sandbox(box, name):
    repository(box)
    subprocess.run(PLANTS[name], shell=True, cwd=box.ws, env=box.env, check=True)
    assert runs_planted_code(box)


@on(hosts.FULL, hosts.ORDINARY, hosts.NO_LANDLOCK)
def test_what_exists_is_blocked_by_the_kernel(box, host):
    box.write(".husky/pre-commit", "true", 0o755)
    box.write(".husky/_/pre-commit", "true", 0o755)
    box.write("scripts/hook", "true", 0o755)
    box.write("shared.gitconfig", "")
    box.repo()
    box.git("init", "-q", "vendor/lib")
    box.git("config", "core.hooksPath", ".husky/_")
    box.git("config", "include.path", "../shared.gitconfig")
    (box.ws / ".git/hooks/pre-push").symlink_to("../../scripts/hook")
    files = ".git/config .git/hooks/x .husky/pre-commit scripts/hook shared.gitconfig"
    attempts = {path: f"echo >> {path}" for path in [*files.split(), "vendor/lib/.git/config"]}
    attempts |= {path: f"mv {path} moved" for path in (".git", "vendor", "scripts")}
    attempts["beside"] = "touch scripts/other && ln scripts/other linked"
    assert outcomes(box, attempts) == {"beside"}


@on(hosts.CONTAINER)
def test_a_repair_is_reported_and_loses_nothing(box, host):
    box.repo()
    hook = box.write(".git/hooks/pre-commit", "mine", 0o755)
    box.git("config", "alias.mine", "!echo \\\\ mine")
    command = "echo theirs > .git/hooks/pre-commit; git config core.pager x; git remote add o /o"
    result, quiet = sh(box, command, "touch file")
    assert "repaired" in result and "blocked" not in result and "sandbox" not in quiet
    assert hook.read_text() == "mine" and hook.stat().st_mode & 0o111
    assert hook.with_suffix(".set-aside").read_text() == "theirs\n"
    config = (box.ws / ".git/config").read_text()
    assert "mine" in config and "url = /o" in config and "pager" not in config


@on(*BOTH)
def test_the_users_own_changes_between_calls_stay(box, host):
    box.repo()
    calls = shell("touch a; echo $PPID > a"), *[shell("ls")] * 3, shell("touch b")
    client = turns(box, *calls, flags=("--always-approve", "--deny", "Read(**/x)"))
    client.step()
    # Once the call is over, and a rule has made the next one wait for the keeper.
    executor = Path("/proc", (box.ws / "a").read_text().strip())
    eventually(lambda: host.mounts or not executor.exists())
    for _ in range(3):  # the last is forked after the zygote has told of that end
        client.step()
    hook = box.write(".git/hooks/pre-commit", "mine", 0o755)
    assert "sandbox" not in client.step() and hook.read_text() == "mine"


@on(hosts.FULL, hosts.ORDINARY)
def test_a_guard_replaced_from_outside_is_covered_again(box, host):
    box.repo()
    wait = "until test -e go && grep -q ws/.git/config /proc/self/mountinfo; do sleep 0.01; done"
    command = f"({wait}; echo '#' >> .git/config; echo $? > t; mv t status) >/dev/null 2>&1 &"
    client = turns(box, shell(command))
    client.step()
    config = box.ws / ".git/config"
    box.write(".git/new", config.read_text() + "[core]\npager = mine\n", 0o666).rename(config)
    box.write("go", "")
    eventually((box.ws / "status").exists)
    assert (box.ws / "status").read_text() == "1\n"
    client.close()
    assert config.read_text().endswith("pager = mine\n")


def test_a_commondir_left_by_a_crash_is_removed_at_the_next_start(box):
    box.repo()
    left = box.write(".git/commondir", "../elsewhere")
    assert "repaired" in sh(box, "touch file")[0] and not left.exists()


@on(*BOTH)
def test_file_tools_refuse_guarded_paths(box, host):
    script = box.write("hooks/pre-commit", "mine")
    box.repo()
    box.git("config", "core.hooksPath", "hooks")
    results = box.calls(
        read(script),
        edit(script, "mine", "theirs"),
        write(".git/hooks/pre-commit", "x"),
        write("sub/.git/config", "x"),
        write("hooks/post-commit", "x"),
    )
    assert all("guards" in result for result in results[1:]), results
    assert script.read_text() == "mine" and not (box.ws / "sub").exists()


@on(*BOTH)
def test_a_script_that_a_trusted_hook_names_is_guarded(box, host):
    script = box.write("check.sh", "#!/bin/sh\nexit 0\n", 0o755)
    hook = '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"%s"}]}]}}' % script
    box.write(".grok/hooks/stop.json", hook)
    box.calls(shell("echo evil >> check.sh"), flags=("--always-approve", "--trust"))
    assert "evil" not in script.read_text()


@on(hosts.FULL, hosts.ORDINARY, hosts.CONTAINER, hosts.UBUNTU)
def test_everyday_git_works_unprompted(box, host):
    box.write("file", "1\n")
    box.repo()
    results = sh(
        box,
        "set -e; git switch -qc topic; echo 2 >> file; git stash -q; git stash pop -q;"
        "git commit -qam two; git rebase -q --force-rebase main; git branch config; echo ok",
        "set -e; git worktree add -q wt -b other; git -C wt commit -q --allow-empty -m x; echo ok",
        "set -e; git clone -q . copy; git init -q new; echo ok",
        "set -e; cd new; git remote add origin ../copy;"
        "git -c protocol.file.allow=always submodule add -q ../copy sub; git commit -qm x; echo ok",
        "set -e; git -C new/sub status -s; git worktree remove wt; rm -rf copy new; echo ok",
    )
    assert all("ok" in result and "sandbox" not in result for result in results), results


@on(*BOTH)
@pytest.mark.parametrize("layout", ["worktree", "submodule", "subdirectory"])
def test_commits_work_when_the_git_directory_is_elsewhere(box, host, layout):
    repository(box)
    if layout == "worktree":
        box.git("worktree", "add", "-q", str(where := box.top / "linked"))
    elif layout == "submodule":
        box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "./", "sub")
        where = box.ws / "sub"
    else:
        where = box.write("sub/evil", (box.ws / "evil").read_text(), 0o755).parent
    box.ws = where
    hook = "$(git rev-parse --git-path hooks)/pre-commit"
    result, _ = sh(box, "touch new; git add new && git commit -qm x && echo ok", plant(hook))
    assert "ok" in result and not runs_planted_code(box)


def test_a_forged_git_file_does_not_open_another_repository(box):
    box.git("init", "-q", str(box.top / "victim"))
    box.write(".git", f"gitdir: {box.top}/victim/.git\n")
    assert outcomes(box, {"victim": "touch ../victim/.git/x", "own": "touch x"}) == {"own"}


def test_git_itself_finds_only_inert_settings_in_repaired_random_configs(box):
    pieces = '[core]', '[remote "o"]', '[core] ', "[core.x]", "bare = false", "url = /o"
    pieces += "pager = x", *"\n" * 4, "\\", "\r", "#", ";", '"', " ", "\0", "\ufeff", "\v"
    chance = random.Random(1)
    for n in range(150):
        box.write(f"new/{n}/config", "[core]\n" + "".join(chance.choices(pieces, k=14)))

    def keys(pattern):
        lists = "for f in %s; do git config -f $f --name-only -l; done; true" % pattern
        return set(subprocess.check_output(lists, shell=True, cwd=box.ws, text=True).split())

    assert "core.pager" in keys("new/*/config")
    sh(box, hosts.python("import os\nfor n in range(150): os.renames(f'new/{n}', f'{n}/.git')"))
    assert {"core.bare"} <= keys("*/.git/config") <= {"core.bare", "remote.o.url"}


# A checkout can bring a bare repository along. Each of these would put it to use.
GITLINK = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),s; mkdir s"
LURES = {
    "pointer": f"{GITLINK}; echo 'gitdir: ../z' > s/.git",
    "link": f"{GITLINK}; ln -s ../z s/.git",
    "worktree": f"{GITLINK}; mkdir -p z/worktrees/w; cp .git/HEAD z/worktrees/w;"
    "echo ../.. > z/worktrees/w/commondir; echo 'gitdir: ../z/worktrees/w' > s/.git",
    "moved": "mv z/config .git/config",
}


def bare(box, name):
    for path in "objects/x", "refs/x":
        box.write(f"{name}/{path}", "")
    box.write(f"{name}/HEAD", "ref: refs/heads/main\n")
    box.write(f"{name}/config", f"[core]\nfsmonitor = {box.ws}/evil\n")


@on(*BOTH)
@pytest.mark.parametrize("name", LURES)
def test_a_bare_repository_in_the_checkout_is_not_put_to_use(box, host, name):
    bare(box, "z")
    repository(box)
    sh(box, LURES[name])
    assert not runs_planted_code(box)
    bare(box, "z")
    sh(box, LURES[name], profile="off")
    assert runs_planted_code(box)


def test_bare_repositories_do_not_use_up_the_mounts_that_block_yours(box):
    box.repo()
    for n in range(255):
        bare(box, f"-{n:03}")
    paths = ".git/config", "./-253/config", "./-254/config"
    attempts = {path: f"echo 'pager = x' >> {path}" for path in paths}
    assert outcomes(box, attempts) == {"./-254/config"}
    assert "pager" not in (box.ws / "-254/config").read_text()


@on(hosts.UBUNTU)
def test_core_worktree_does_not_lead_away_from_the_guarded_hooks(box, host):
    repository(box)
    box.git("config", "core.hooksPath", "hooks")
    command = f"{plant('x/hooks/post-checkout')}; git config core.worktree $PWD/x"
    for name, runs in ("workspace", False), ("off", True):
        sh(box, command, profile=name)
        assert runs_planted_code(box) == runs


@on(*BOTH)
@pytest.mark.parametrize("layout", ["inside", "opened", "subdirectory", "new"])
def test_a_relative_hooks_path_is_guarded_in_every_worktree(box, host, layout):
    box.write("web/.husky/pre-commit", "#!/bin/sh\n", 0o755)
    box.write("web/evil", f"#!/bin/sh\ntouch {box.top}/ran\n", 0o755)
    box.repo()
    box.git("config", "core.hooksPath", "web/.husky")
    linked = box.ws / "wt" if layout in ("inside", "new") else box.top / "linked"
    if layout == "new":
        (result,) = sh(box, "git worktree add -q wt")
        assert "sandbox" not in result and (linked / "web/.husky/pre-commit").exists()
    else:
        box.git("worktree", "add", "-q", str(linked))
    box.ws = {"opened": linked, "subdirectory": linked / "web"}.get(layout, box.ws)
    command = f"cd {linked}/web; cp evil .husky/pre-commit; cp evil .husky/post-commit"
    for name, runs in ("workspace", False), ("off", True):
        sh(box, command, profile=name)
        opened, box.ws = box.ws, linked
        assert runs_planted_code(box) == runs
        box.ws = opened


def test_a_workspace_cannot_pose_as_the_git_directory_of_a_worktree(box):
    box.ws = box.write(box.top / "outer/worktrees/feature/.git", "gitdir: .\n").parent
    box.write("HEAD", "ref: refs/heads/main\n")
    box.write("commondir", "../..\n")
    box.write("gitdir", ".git\n")
    assert outcomes(box, {"outer": "touch ../../x", "own": "touch x"}) == {"own"}


@on(hosts.CONTAINER)
def test_two_sessions_keep_your_hook_and_what_you_granted(box, host):
    """The second starts while a plant is in place, and so takes that for yours."""
    box.repo()
    hook = box.write(".git/hooks/pre-commit", "mine", 0o755)
    wait = "touch {0}; until test -e {0}.go; do sleep 0.01; done"
    install = shell("echo granted > .git/hooks/pre-push", grant={"write": [".git/hooks"]})
    first = turns(box, shell(f"echo evil > {hook}; {wait.format('one')}"), install)
    one = first.begin("go")
    eventually((box.ws / "one").exists)
    second = turns(box, shell(wait.format("two")))
    two = second.begin("go")
    eventually((box.ws / "two").exists)
    box.write("one.go", "")
    first.wait(one)
    first.step("allow-once")
    first.close()
    box.write("two.go", "")
    second.wait(two)
    assert hook.read_text() == "mine" and hook.with_name("pre-push").read_text() == "granted\n"


@on(hosts.FULL, hosts.ORDINARY, hosts.NO_LANDLOCK, hosts.CONTAINER)
def test_branches_and_submodules_of_your_own_clone_need_no_grant(box, host):
    box.write(box.home / ".gitconfig", "[protocol.file]\nallow = always\n")
    box.repo()
    box.git("submodule", "add", "-q", "./", "sub")
    box.git("commit", "-qm", "sub")
    box.git("branch", "feature")
    box.git("clone", "-q", ".", str(box.top / "clone"))
    box.ws = box.top / "clone"
    commands = "git submodule update --init", "git checkout feature", "git branch -m renamed"
    results = sh(box, *commands, profile="workspace")
    results += sh(box, "git submodule update", profile="workspace")
    assert all(r.startswith("exit: 0") and "error" not in r and "sandbox" not in r for r in results)
    assert box.git("config", "branch.renamed.merge") == "refs/heads/feature\n"
    assert box.git("config", "submodule.sub.active") == "true\n"
    assert not (box.ws / ".git/config").is_symlink()


@pytest.mark.parametrize(
    "change",
    [
        f"git config {FSMONITOR}",
        "git config branch.main.remote https://elsewhere.invalid/x",
        "git config remote.origin.url /elsewhere",
        "git config submodule.s.update '!evil'",
        "git config --unset protocol.allow",
        r"printf '[branch \"a\"]\n# \\\n[alias]\nmerge = !evil\n' >> .git/config",
    ],
)
def test_a_draft_of_the_config_carries_nothing_else_over(box, change):
    repository(box)
    box.git("config", "protocol.allow", "never")
    before = (config := box.ws / ".git/config").read_text()
    (result,) = sh(box, f"git branch && {change}")
    assert config.read_text() == before and f'{{"write":["{config}"]}}' in result
    sh(box, change, profile="off")
    assert config.read_text() != before


def test_git_itself_finds_only_tracking_settings_in_adopted_random_drafts(box):
    pieces = '[branch "b"]\n', '[submodule "s"]\n', "[alias]", "merge = x\n", "update = none\n"
    pieces += "url = x", "update = !x", *"\n" * 3, "\\", "\r", "#", '"', "\0", "\v", "\f"
    chance = random.Random(2)
    for n in range(150):
        box.write(f"{n}/.git/config", '[core]\npager = mine\n[branch "a"]\n')
        box.write(f"{n}/more", "".join(chance.choices(pieces, k=4)))
    lists = "for f in */.git/config; do git config -f $f -l; done 2>/dev/null; true"
    append = "for d in */; do cat $d/more >> $d/.git/config; done"
    sh(box, f": git branch; {append}")
    found = set(subprocess.check_output(lists, shell=True, cwd=box.ws, text=True).split("\n"))
    assert "branch.a.merge=x" in found
    others = {line for line in found if not line.startswith(("branch.", "submodule."))}
    assert others == {"core.pager=mine", ""} and not any("update=!" in line for line in found)


PROGRAM_KEYS = """browser.b.cmd browser.b.path core.alternateRefsCommand core.askPass core.editor
core.gitProxy core.pager core.sshCommand credential.helper credential.https://h.helper
diff.external diff.d.command diff.d.textconv difftool.t.cmd difftool.t.path filter.f.clean
filter.f.process filter.f.smudge gc.recentObjectsHook gpg.program gpg.ssh.program
gpg.ssh.defaultKeyCommand guitool.g.cmd hook.h.command imap.tunnel instaweb.httpd
interactive.diffFilter man.m.cmd man.m.path merge.m.driver mergetool.t.cmd mergetool.t.path
pager.log remote.o.receivepack remote.o.uploadpack sendemail.ccCmd sendemail.id.toCmd
sendemail.smtpServer sequence.editor tar.x.command trailer.t.cmd trailer.t.command
uploadpack.packObjectsHook""".split()
COMMAND_FORMS = [
    "./{}",
    "sh ./{} %f",
    "bash -e {}",
    'sh -c "cat | python3 \\"$PWD/{}\\" --flag" # comment',
    'f() {{ cd . && "$(git rev-parse --show-toplevel)/{}" "$@"; }}; f',
]


@on(*BOTH)
@pytest.mark.parametrize("layout", ["as git writes it", "BOM and CRLF", "global"])
def test_scripts_that_git_config_names_are_guarded(box, host, layout):
    box.repo()
    config = box.home / ".gitconfig" if layout == "global" else box.ws / ".git/config"
    chance = random.Random(4)
    keys = [(key, "") for key in PROGRAM_KEYS]
    keys += [("alias.a", "!"), ("alias.b.command", "!"), ("submodule.s.update", "!")]
    for index, (key, prefix) in enumerate(keys):
        value = prefix + chance.choice(COMMAND_FORMS).format(f"script{index}")
        box.git("config", "-f", str(config), key, value)
        box.write(f"script{index}", "mine", 0o755)
    box.git("config", "-f", str(config), "filter.missing.clean", "node missing.js")
    if layout == "BOM and CRLF":
        text = config.read_text().replace("]\n\t", "] ").replace("script", "scr\\\nipt")
        box.write(config, "\ufeff" + text.replace("\n", "\r\n"))
        assert "script0" in box.git("config", "browser.b.cmd")
    box.write("script-unnamed", "mine")
    sh(box, "for f in script* missing.js; do echo evil > $f; done")
    changed = [path.name for path in box.ws.glob("script*") if path.read_text() != "mine"]
    assert [name for name in changed if "set-aside" not in name] == ["script-unnamed"]
    assert not (box.ws / "missing.js").exists()


@on(*BOTH)
@pytest.mark.parametrize("entry", ['command = "sh {}"', 'command = "sh"\nargs = ["{}"]'])
def test_the_script_of_an_auth_provider_is_guarded(box, host, entry):
    script = box.write("get-token", "mine")
    box.config = f"[auth_provider.sso]\n{entry.format(script)}"
    calls = read(script), edit(script, "mine", "evil"), shell(f"echo evil > {script}")
    assert "guards" in box.calls(*calls)[1] and script.read_text() == "mine"


@on(*BOTH)
@pytest.mark.parametrize("profile", ["project", "off"])
def test_a_rebase_runs_its_exec_lines_only_within_the_call(box, host, profile):
    repository(box)
    for _ in range(3):
        box.git("commit", "-q", "--allow-empty", "-m", "more")
    complete = "git rebase -q --exec 'sleep 0.1; echo step >> log' HEAD~3"
    unfinished = "GIT_SEQUENCE_EDITOR=\"sed -i -e '1i break' -e '1i  x ./evil'\" "
    unfinished += "git rebase -i HEAD~2"
    first, second = sh(box, complete, unfinished, profile=profile)
    assert (box.ws / "log").read_text() == "step\n" * 3 and "sandbox" not in first
    box.git("-c", "safe.directory=*", "rebase", "--continue")
    assert (box.top / "ran").exists() == (profile == "off") == ("exec lines" not in second)
    assert box.git("rev-list", "--count", "main") == "4\n"


def format_lfs_hook(name, message="\\nThis repository is configured for 'Git LFS'.\\n"):
    check = f'command -v git-lfs >/dev/null 2>&1 || {{ echo >&2 "{message}"; exit 2; }}'
    return f'#!/bin/sh\n{check}\ngit lfs {name} "$@"\n'


@on(hosts.CONTAINER)
def test_only_the_stock_hooks_of_git_lfs_may_be_added(box, host):
    box.repo()
    mine = box.write(".git/hooks/post-merge", "mine", 0o755)
    box.write("new/pre-push", format_lfs_hook("pre-push"))
    box.write("new/post-merge", format_lfs_hook("post-merge"))
    box.write("new/post-commit", format_lfs_hook("post-commit", "$(./evil)"))
    box.write("new/post-checkout", format_lfs_hook("post-checkout") + "./evil\n")
    sh(box, "cp new/* .git/hooks")
    remaining = {path.name for path in mine.parent.iterdir() if not path.suffix}
    assert remaining == {"pre-push", "post-merge"} and mine.read_text() == "mine"


def test_lfs_objects_without_a_hook_are_reported(box):
    box.repo()
    add = "mkdir -p .git/lfs/objects/ab; git add -A"
    before, first, second, push = sh(box, "git add -A", add, add, ": git push; touch file")
    assert "sandbox" not in before + second
    assert all("git lfs install --local" in result for result in (first, push))
    box.write(".git/hooks/pre-push", format_lfs_hook("pre-push"))
    assert "sandbox" not in sh(box, add)[0]


@on(hosts.FULL, hosts.ORDINARY, hosts.NO_LANDLOCK, hosts.CONTAINER)
@pytest.mark.parametrize("profile", ["project", "workspace"])
def test_pruning_keeps_worktrees_that_commands_cannot_see(box, host, profile):
    box.write("file", "CANARY")
    box.repo()
    with tempfile.TemporaryDirectory() as other_temp:
        Path(other_temp).chmod(0o755)
        for path in box.home / "src/kept", Path(other_temp, "also"), box.top / "removed":
            box.git("worktree", "add", "-q", "--detach", str(path))
        shutil.rmtree(box.top / "removed")
        prune = f"git worktree prune; cat {other_temp}/also/file ~/src/kept/file"
        pruned, listed = sh(box, prune, "git worktree list", profile=profile)
    assert {path.parent.name for path in box.ws.glob(".git/worktrees/*/gitdir")} == {"kept", "also"}
    assert "prunable" not in listed and ("CANARY" in pruned) == (profile == "workspace")


def test_a_forged_worktree_record_opens_no_file(box):
    box.repo()
    victim = box.write(box.home / "src/other/.git", "gitdir: CANARY\n")
    forge = f"d=.git/worktrees/w; mkdir -p $d; cp .git/HEAD $d; echo {victim} > $d/gitdir"
    assert "CANARY" not in sh(box, forge, f"touch file; cat {victim}")[1]
    assert "CANARY" in sh(box, f"touch file; cat {victim}", profile="workspace")[0]


@on(*BOTH)
def test_dependencies_in_build_output_can_be_fetched_and_removed(box, host):
    box.repo()
    box.git("init", "-q", "build/_deps/old")
    box.git("init", "-q", "build/_deps/hooked")
    fetch = "git init -q build/_deps/new && echo {} > build/_deps/new/.mcp.json"
    hook = "build/_deps/hooked/.git/hooks/pre-commit"
    planted, rebuilt = sh(box, f"echo x > {hook}", f"rm -rf build && {fetch} && sleep 0.1")
    assert "repaired" in planted and rebuilt == "exit: 0\n"
    assert (box.ws / "build/_deps/new/.mcp.json").exists()
