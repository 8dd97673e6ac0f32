"""Build tools get the user's settings, and not the secrets among them."""

import shutil
import subprocess
from pathlib import Path

import hosts
import pytest
from harness import YOLO, read, shell
from hosts import on, sh, turns
from mockmodel import Call

host = hosts.host
TOKEN = "Zq7dummy81token5"
URL = "https://mirror.example.com/index/"
LOGIN_URL = URL.replace("//", f"//user:{TOKEN}@")
NPMRC = f"registry={URL}\nignore-scripts=true\n//mirror.example.com/index/:_authToken={TOKEN}\n"
MAVEN_SETTINGS = f"""<?xml version="1.0"?><settings>
    <servers><server><id>corp</id><username>u</username><password>{TOKEN}</password></server></servers>
    <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>{URL}</url></mirror></mirrors>
    </settings>"""
# For each tool: its files in HOME, and a command that prints URL if it has read them.
TOOLS = {
    "git": (
        {".gitconfig": f'[url "{LOGIN_URL}"]\n\tinsteadOf = corp:\n'},
        "git ls-remote --get-url corp:",
    ),
    "npm": ({".npmrc": NPMRC}, "npm config get registry"),
    "pip": ({".config/pip/pip.conf": f"[global]\nindex-url = {LOGIN_URL}\n"}, "pip config list"),
    "cargo": (
        {".cargo/config.toml": f'[registries.corp]\nindex = "{URL}"\ntoken = "{TOKEN}"\n'},
        "RUSTC_BOOTSTRAP=1 cargo -Zunstable-options config get registries",
    ),
    "mvn": ({".m2/settings.xml": MAVEN_SETTINGS}, "mvn -B -o a.b:c:1:d"),
    "go": ({".config/go/env": f"GOPROXY={LOGIN_URL}\n"}, "go env GOPROXY"),
    "uv": (
        {".config/uv/uv.toml": f'[[index]]\nurl = "{LOGIN_URL}"\n'},
        "uv pip list --show-settings | grep -F example.com",
    ),
    "yarn": (
        {
            ".yarnrc": f'registry "{URL}"\n"//mirror.example.com/:_authToken" "{TOKEN}"\n',
            ".yarnrc.yml": f'npmRegistryServer: "{URL}"\nnpmAuthToken: {TOKEN}\n',
            ".npmrc": NPMRC,
        },
        "yarn config get registry; yarn config get npmRegistryServer",
    ),
}
HOSTS = hosts.FULL, hosts.ORDINARY, hosts.CONTAINER, hosts.UBUNTU


def add_program(box, program):
    """Put `program` on the box's PATH, or skip."""
    found = shutil.which(program, path=box.env["PATH"]) or shutil.which(program)
    if program == "cargo" and shutil.which("rustup"):
        found = subprocess.check_output(["rustup", "which", "cargo"], text=True).strip()
    if not found:
        pytest.skip(f"needs {program}")
    is_private = not all(parent.stat().st_mode & 1 for parent in Path(found).parents)
    if is_private and f"user={hosts.USER}" in box.launcher:
        pytest.skip(f"only root can run {found}")
    box.env["PATH"] += f":{Path(found).parent}"


def write_home(box, files):
    for name, text in files.items():
        box.write(box.home / name, text)


def move_workspace_into_home(box):
    box.ws = box.home / "src/app"
    box.ws.mkdir(parents=True)


def dump_readable_files(box):
    """A command that copies all that it can read in HOME to dump.out, which is not masked."""
    copies = f"{box.grok}/bulkhead/cache/*/config"
    names = " ".join(f"~/{name}" for files, _ in TOOLS.values() for name in files)
    return f"(cat {names}; env; grep -rh '' {copies} ${{GIT_CONFIG_GLOBAL%/*/*}}) > dump.out 2>&1"


@on(*HOSTS)
@pytest.mark.parametrize("profile", ["project", "workspace"])
@pytest.mark.parametrize("tool", TOOLS)
def test_tool_keeps_its_settings_and_loses_its_token(box, host, profile, tool):
    files, command = TOOLS[tool]
    add_program(box, tool)
    move_workspace_into_home(box)
    write_home(box, TOOLS["git"][0] | files)
    result, _ = sh(box, command, dump_readable_files(box), profile=profile)
    assert URL.rstrip("/") in result
    dump = (box.ws / "dump.out").read_text()
    assert URL in dump and TOKEN not in dump


@pytest.mark.parametrize("profile", ["strict", "read-only", "devbox"])
def test_other_profiles_serve_the_copy_and_hide_the_original(box, profile):
    write_home(box, {".npmrc": NPMRC})
    copy, original, by_tool = box.calls(
        shell("cat $NPM_CONFIG_USERCONFIG"),
        shell("cat ~/.npmrc"),
        read("~/.npmrc"),
        flags=(YOLO, "--sandbox", profile),
    )
    assert copy == f"exit: 0\nregistry={URL}\nignore-scripts=true\n"
    assert original.startswith("exit: 1") and URL not in by_tool


def test_workspace_profile_leaves_files_without_secrets_alone(box):
    write_home(box, {".npmrc": f"registry={URL}\n", ".gitconfig": "[user]\nname = A\n"})
    command = "cat ~/.npmrc; echo [$NPM_CONFIG_USERCONFIG$GIT_CONFIG_GLOBAL]"
    assert sh(box, command, profile="workspace") == [f"exit: 0\nregistry={URL}\n[]\n"]


@on(*HOSTS)
def test_git_follows_includes_and_named_files(box, host):
    move_workspace_into_home(box)
    write_home(
        box,
        {
            "dotfiles/gitconfig": f"""[user]\n name = "Ann \\"A\\" Lee" # old token={TOKEN}
                signingKey = 0123456789ABCDEF0123456789ABCDEF01234567
                [commit]\n gpgsign\n[filter "lfs"]\n clean = git-lfs clean -- %f
                [core]\n excludesFile = ~/ignore-list
                [include]\n path = ~/missing\n path = ~/.gitconfig.d/secret
                [includeIf "gitdir:~/src/"]\n path = ~/.gitconfig.d/work
                [includeIf "gitdir:~/other/"]\n path = ~/.gitconfig.d/other""",
            ".gitconfig.d/secret": f"[http]\nextraHeader = Authorization: Bearer {TOKEN}\n"
            "postBuffer = 7\n[include]\npath = nested\n",
            ".gitconfig.d/nested": "[pull]\nrebase = true\n",
            ".gitconfig.d/work": "[user]\nemail = ann@work.example.com\n",
            ".gitconfig.d/other": "[user]\nemail = ann@other.example.com\n",
            ".config/git/config": "[user]\nname = Overridden\n[init]\ndefaultBranch = trunk\n",
            ".config/git/attributes": "*.c diff=cpp\n",
            "ignore-list": "*.scratch\n",
        },
    )
    (box.home / ".gitconfig").symlink_to("dotfiles/gitconfig")
    box.git("init", "-q")
    box.write("a.c", "needle")
    box.write("a.scratch", "needle")
    queries = "user.name user.email user.signingkey filter.lfs.clean http.postbuffer pull.rebase"
    command = f"""for key in {queries} init.defaultbranch; do git config $key; done
        git config --bool commit.gpgsign; git status --short; git check-attr diff a.c"""
    expected = subprocess.check_output(command, shell=True, cwd=box.ws, env=box.env, text=True)
    assert "work.example.com" in expected and "scratch" not in expected and "cpp" in expected
    result, found, header = box.calls(
        shell(command), Call("grep", {"pattern": "needle"}), shell("git config http.extraheader")
    )
    assert result == f"exit: 0\n{expected}"
    assert "a.c" in found and "a.scratch" not in found
    assert header.startswith("exit: 1")


@on(hosts.FULL, hosts.CONTAINER)
@pytest.mark.parametrize("profile", ["project", "workspace"])
def test_copy_follows_changes_and_cannot_be_written(box, host, profile):
    show = shell("cat ${NPM_CONFIG_USERCONFIG:-/dev/null} ~/.npmrc > seen.out")
    overwrite = shell("echo registry=other > $NPM_CONFIG_USERCONFIG")
    client = turns(box, show, show, overwrite, show, show, flags=(YOLO, "--sandbox", profile))
    seen = box.ws / "seen.out"
    client.step()
    assert seen.read_text() == ""
    write_home(box, {".npmrc": NPMRC})
    client.step()
    assert seen.read_text() == f"registry={URL}\nignore-scripts=true\n"
    assert client.step().startswith("exit: 1")
    write_home(box, {".npmrc": NPMRC + "fund=false\n"})
    shutil.rmtree(box.grok / "bulkhead/cache")
    client.step()
    assert seen.read_text() == f"registry={URL}\nignore-scripts=true\nfund=false\n"
    (box.home / ".npmrc").unlink()
    client.step()
    assert seen.read_text() == ""


@on(hosts.FULL, hosts.CONTAINER)
@pytest.mark.parametrize(
    "name, path",
    [
        (".npmrc", "$NPM_CONFIG_USERCONFIG"),
        (".gitconfig", "${GIT_CONFIG_GLOBAL:-$HOME/.gitconfig}"),
        (".cargo/config.toml", "$CARGO_HOME/config.toml"),
        (".gradle/gradle.properties", "$GRADLE_USER_HOME/gradle.properties"),
    ],
)
def test_read_grant_gives_the_tool_the_original(box, host, name, path):
    files = {".gradle/gradle.properties": f"repo={URL}\nrepoPassword={TOKEN}\n"}
    for tool_files, _ in TOOLS.values():
        files |= tool_files
    write_home(box, files)
    command = f"cat {path} > seen.out"
    client = turns(box, shell(command, grant={"read": [f"~/{name}"]}), shell(command))
    client.step("allow-once")
    assert (box.ws / "seen.out").read_text() == files[name]
    client.step()
    seen = (box.ws / "seen.out").read_text()
    assert URL in seen and TOKEN not in seen


@on(hosts.FULL, hosts.UBUNTU)
def test_variables_relocate_files(box, host):
    locations = {
        "npm_config_userconfig": ("a/npmrc", "", NPMRC),
        "NPM_CONFIG_GLOBALCONFIG": ("a/global", "", NPMRC),
        "GIT_CONFIG_SYSTEM": ("a/system", "", TOOLS["git"][0][".gitconfig"]),
        "PIP_CONFIG_FILE": ("a/pip", "", f"[global]\nindex-url = {LOGIN_URL}\n"),
        "XDG_CONFIG_HOME": ("xdg", "/uv/uv.toml", f'index-url = "{LOGIN_URL}"\n'),
        "GRADLE_USER_HOME": ("gradle", "/init.d/a.gradle", f'maven {{ url "{LOGIN_URL}" }}\n'),
    }
    commands = []
    for variable, (location, name, text) in locations.items():
        box.env[variable] = str(box.top / location)
        original = box.write(f"{box.top / location}{name}", text)
        commands.append(f"cat ${variable}{name} && ! cat {original} 2> /dev/null")
    write_home(box, {".npmrc": NPMRC})
    commands.append("cat $npm_config_userconfig && ! cat ~/.npmrc 2> /dev/null")
    for result in sh(box, *commands, profile="workspace"):
        assert result.startswith("exit: 0") and URL in result and "masked" not in result


def test_file_that_does_not_parse_is_hidden_and_reported(box):
    write_home(box, {".cargo/config.toml": f"[registry\ntoken = '{TOKEN}'\n"})
    command = "cat $CARGO_HOME/config.toml ~/.cargo/config.toml > seen.out"
    (result,) = sh(box, command, profile="workspace")
    assert f"{box.home}/.cargo/config.toml: it does not parse" in result
    assert (box.ws / "seen.out").read_text() == ""


@pytest.mark.parametrize("kind", ["link", "include"])
def test_workspace_file_cannot_get_a_private_file_served(box, kind):
    private = box.write(box.home / "private/notes", "[a]\nb = private-text\n")
    write_home(box, {".gitconfig": f"[user]\nname = Ann\n[include]\npath = {box.ws}/shared\n"})
    if kind == "link":
        (box.ws / "shared").symlink_to(private)
    else:
        box.write("shared", f"[include]\npath = {private}\n[core]\nexcludesfile = {private}\n")
    assert box.git("config", "a.b") == "private-text\n"
    (result,) = sh(box, f"grep -rh '' ${{GIT_CONFIG_GLOBAL%/*/*}} {private}")
    assert "Ann" in result and "private-text" not in result


def test_named_ca_file_is_readable_but_no_key_or_credential_store(box):
    files = {"certs/ca.pem": "CERTIFICATE", "certs/key.pem": "PRIVATE KEY", ".ssh/ca": "in ssh"}
    write_home(box, files)
    write_home(box, {".npmrc": "".join(f"cafile={box.home}/{name}\n" for name in files)})
    results = sh(box, *(f"cat ~/{name}" for name in files))
    assert [result.startswith("exit: 0") for result in results] == [True, False, False]


def test_concurrent_sessions_share_the_copies(box):
    write_home(box, {".npmrc": NPMRC} | TOOLS["git"][0] | TOOLS["cargo"][0])
    call = shell("cat $NPM_CONFIG_USERCONFIG $GIT_CONFIG_GLOBAL $CARGO_HOME/config.toml")
    clients = [turns(box, call) for _ in range(6)]
    for client in clients:
        client.new()
    requests = [client.begin("go") for client in clients]
    for client, request in zip(clients, requests):
        client.wait(request)
        assert client.results[0].startswith("exit: 0") and client.results[0].count(URL) == 3


@on(hosts.FULL, hosts.CONTAINER)
def test_gradle_reads_properties_and_init_scripts(box, host):
    add_program(box, "gradle")
    script = f"""def password = "{TOKEN}"
        rootProject {{ println "seen $repo [$password] ${{findProperty('repoPassword')}}" }}"""
    properties = f"repo={URL}\nrepoPassword={TOKEN}\n"
    write_home(box, {".gradle/gradle.properties": properties, ".gradle/init.d/a.gradle": script})
    box.write("settings.gradle", "")
    # Gradle needs a UDP socket, which `project` refuses without namespaces.
    profile = "project" if host.mounts else "workspace"
    (result,) = sh(box, "gradle --offline --no-daemon -q help", profile=profile)
    assert f"seen {URL} [] null" in result


@on(hosts.FULL, hosts.UBUNTU)
def test_settings_inside_a_maven_installation_are_redacted(box, host):
    add_program(box, "mvn")
    installed = Path(shutil.which("mvn", path=box.env["PATH"])).resolve().parents[1]
    copy = box.home / ".sdkman/candidates/maven/3"
    for name in "bin", "conf":
        shutil.copytree(installed / name, copy / name)
    for name in "boot", "lib":
        (copy / name).symlink_to(installed / name)
    box.write(copy / "conf/settings.xml", MAVEN_SETTINGS)
    box.env["PATH"] = f"{copy}/bin:{box.env['PATH']}"
    result, original = sh(box, TOOLS["mvn"][1], f"cat {copy}/conf/settings.xml")
    assert URL in result and original.startswith("exit: 1")


@on(hosts.FULL, hosts.CONTAINER)
def test_configuration_inside_the_workspace_leaves_it_writable(box, host):
    (box.home / ".npmrc").symlink_to(box.write("npmrc", NPMRC))
    box.repo()
    (result,) = sh(box, "touch new && git status --short && cat $NPM_CONFIG_USERCONFIG")
    assert result == f"exit: 0\n?? new\nregistry={URL}\nignore-scripts=true\n"


@pytest.mark.parametrize(
    "encoding, newline", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_encodings_and_line_endings_neither_leak_nor_drop(box, encoding, newline):
    files = {
        ".npmrc": f" //example.com/:_AUTHTOKEN = {TOKEN} \nregistry={URL}\n",
        ".gitconfig": f"[User]\nName = Ann\n[GitHub]\nToken = {TOKEN}\n",
    }
    for name, text in files.items():
        box.write(box.home / name, text.replace("\n", newline).encode(encoding))
    sh(box, "(cat $NPM_CONFIG_USERCONFIG; git config --global --list) > seen.out")
    assert (box.ws / "seen.out").read_text() == f"registry={URL}\nuser.name=Ann\n"
