"""The demo, from the checkout and from installations outside it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distributions, packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.demo import SOURCE, renamed_function
from memlens.base.extras import MODULES, install_command
from tests.samples import ROOT
from tests.support import audit, commit, git, write

OURS = [
    ROOT / "server/memlens" / name
    for name in ("base/storage.py", "findings/baseline.py", "config/settings.py")
]
TABLES = "server/memlens/licences/tables"
ROUTES = ["wheel", "git"]
MAX_BASE_BYTES = 350_000_000


class Installation:
    """A virtual environment that has memlens and nothing of the checkout."""

    def __init__(self, folder, pip_cache):
        self.folder, self.pip_cache = folder, pip_cache

    @property
    def packages(self):
        (folder,) = self.folder.glob("lib/*/site-packages")
        return folder

    def run(self, *command, status=0):
        variables = os.environ | {"PIP_CACHE_DIR": str(self.pip_cache), "PYTHONPATH": ""}
        done = subprocess.run(command, capture_output=True, text=True, env=variables)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def pip(self, *arguments):
        self.run(sys.executable, "-m", "pip", "--python", self.folder / "bin/python", *arguments)

    def memlens(self, *arguments, status=0):
        # By the environment's Python: the script of a copied environment names the original's.
        program = self.folder / "bin/python", self.folder / "bin/memlens"
        return self.run(*program, *arguments, status=status)

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True, copy_function=os.link)
        return Installation(folder, self.pip_cache)


@pytest.fixture(scope="module")
def base_installs(tmp_path_factory):
    """One real install from a git URL, and a copy of it in which a wheel takes its place."""
    home = tmp_path_factory.mktemp("installs")
    names = git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    files = {name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()}
    commit(clone := home / "clone", files)
    # Compiling the licence tables takes a minute, and the same build step made the checkout's.
    shutil.copytree(ROOT / TABLES, clone / TABLES)
    git(clone, "-c", "core.compression=0", "add", "--force", TABLES)
    revision = commit(clone, {})
    from_git = Installation(home / "git", home / "pip")
    venv.create(from_git.folder, symlinks=True)
    from_git.pip("install", f"git+{clone.as_uri()}@{revision}")

    from_git.run(sys.executable, "-m", "build", "--sdist", "--outdir", home, clone)
    shutil.unpack_archive(*home.glob("*.tar.gz"), home / "sdist")
    (source,) = (home / "sdist").iterdir()
    shutil.copytree(ROOT / TABLES, source / TABLES)
    from_git.run(sys.executable, "-m", "build", "--wheel", "--outdir", home, source)
    from_wheel = from_git.copy(home / "wheel")
    from_wheel.pip("uninstall", "--yes", "memlens")
    from_wheel.pip("install", *home.glob("*.whl"))
    shutil.rmtree(source)
    git(clone, "rm", "-r", "--quiet", ".")  # only its history is left, for pip
    return {"git": from_git, "wheel": from_wheel}


@pytest.fixture
def base(base_installs):
    return base_installs["wheel"]


@pytest.fixture(scope="module")
def collections(underscore, tmp_path_factory):
    """underscore's functions for collections: a third of it, and enough for a rate of flags."""
    text = underscore.read_text().partition("  // Array Functions")[0] + "}).call(this);\n"
    write(folder := tmp_path_factory.mktemp("underscore"), {"underscore.js": text})
    return folder / "underscore.js"


@pytest.fixture(scope="module")
def demo(collections):
    return audit(collections, *OURS)


def test_the_demo_flags_underscore_and_not_our_code(demo):
    def share(suffix):
        scored = [f for f in demo["functions"] if f["path"].endswith(suffix) and f["p_value"]]
        assert len(scored) >= 15
        return sum(f["status"] == "flagged" for f in scored) / len(scored)

    assert share(".js") >= 0.6
    assert share(".py") <= 0.05


@pytest.mark.replayed
def test_the_workspace_verdict_on_underscore(underscore):
    assert audit(underscore)["workspace"]["verdict"] == "evidence_of_training"


def test_the_workspace_verdict_on_our_code(demo):
    assert audit(*OURS)["workspace"]["verdict"] == "none_found"


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
def test_the_base_install_is_light(base_installs, route):
    installation = base_installs[route]
    on_disk = sum(path.lstat().st_blocks * 512 for path in installation.folder.rglob("*"))
    assert on_disk <= MAX_BASE_BYTES
    installed = {found.name: found for found in distributions(path=[str(installation.packages)])}
    assert not installed.keys() & {"torch", "transformers", "pyarrow", "ray"}
    # No registry has memlens, so one extra cannot ask for another by name.
    assert not any(line.startswith("memlens") for line in installed["memlens"].requires)
    assert (installation.packages / "memlens/py.typed").exists()
    assert (installation.packages / "memlens/lsp/findings.md").exists()


@pytest.mark.slow
@pytest.mark.parametrize("route", ROUTES)
def test_the_base_install_names_a_copy_and_writes_its_html(tmp_path, base_installs, route):
    memlens = base_installs[route].memlens
    memlens("index", "add", SOURCE)
    write(tmp_path, {"project/pasted.js": renamed_function()})
    shown = memlens("audit", "project").stdout
    assert "matches underscore 1.3.1 (MIT)" in shown
    assert "memlens[model] @ " in shown
    memlens("audit", "project", "--output", "report.html")
    assert "underscore 1.3.1" in (tmp_path / "report.html").read_text()
    assert "underscore 1.3.1" in memlens("explain", "project/pasted.js:1").stdout


@pytest.mark.parametrize("route", ROUTES)
def test_following_the_advice_gives_the_demos_result(
    tmp_path, base_installs, route, demo, collections
):
    installation = base_installs[route].copy(tmp_path / "env")
    advice = re.search(r"not installed: (.*)", installation.memlens("doctor").stdout)[1]
    # Borrow torch and the rest, which pip then finds installed. Their .pth files, which lead to
    # the checkout, are not read.
    (installation.packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert "already satisfied: torch" in installation.run(*shlex.split(advice)).stdout
    command = "audit", "--format", "json"
    assert json.loads(installation.memlens(*command, collections, *OURS).stdout) == demo
    write(tmp_path, {"max.js": re.search(r"(?s)_\.max = .*?\n  };", collections.read_text())[0]})
    fresh = json.loads(installation.memlens(*command, "max.js", "--no-cache").stdout)
    assert [finding["code"] for finding in fresh["findings"]] == ["membership"]


@pytest.mark.slow
def test_the_base_install_has_every_command_and_front_end(base):
    assert "sensitivity" in base.memlens("--help").stdout
    assert re.search(r"extras +none", base.memlens("doctor").stdout)
    assert re.search(r"(?s)pythia-410m.*memlens\[model\]", base.memlens("models").stdout)
    assert "MB in use" in base.memlens("cache").stdout
    base.run(base.folder / "bin/python", "-c", "import memlens.api, memlens.lsp.server")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("audit a.py --model pythia-410m", "model"),
        ("audit a.py --regenerate", "model"),
        ("audit a.py --fail-on note", "model"),
        ("audit --diff HEAD --fail-on note", "model"),
        ("doctor --model pythia-410m", "model"),
        ("calibrate", "model"),
        ("evaluate rows.jsonl", "model"),
        ("probe rows.jsonl", "model"),
        ("sensitivity rows.jsonl", "model"),
        ("leaks rows.jsonl --model pythia-410m", "model"),
        ("index add rows.parquet", "data"),
        ("index add a.py --ray nowhere", "ray"),
    ],
)
def test_the_base_install_says_which_extra_a_command_needs(tmp_path, base, command, extra):
    commit(tmp_path, {"a.py": "x = 1\n", "rows.jsonl": "{}\n", "rows.parquet": "PAR1"})
    message = base.memlens(*command.split(), status=2).stderr
    assert re.search(rf"pip install 'memlens\[{extra}\] @ file://\S+\.whl'", message)


def test_an_extra_is_known_by_every_package_that_it_adds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    providers = packages_distributions()
    for extra, modules in MODULES.items():
        required = [*map(Requirement, project["optional-dependencies"][extra])]
        everywhere = {one.name for one in required if not one.marker} - {"memlens"}
        known = {canonicalize_name(name) for module in modules for name in providers[module]}
        # pydantic-monty has its module in a package that it requires.
        assert everywhere <= {name.removesuffix("-client") for name in known}


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({"url": "file:///a%20b", "dir_info": {}}, ["memlens[model] @ file:///a%20b"]),
        ({"url": "file:///a%20b", "dir_info": {"editable": True}}, ["--editable", "/a b[model]"]),
        ({"url": "https://me:pw@h.test/m", **GIT}, ["memlens[model] @ git+https://h.test/m@abc"]),
        ({"url": "ssh://git:pw@h.test/m", **GIT}, ["memlens[model] @ git+ssh://git@h.test/m@abc"]),
        (
            {"url": "https://token@h.test/it's.zip", "subdirectory": "m"},
            ["memlens[model] @ https://h.test/it's.zip#subdirectory=m"],
        ),
        ({"url": "file:///m", **GIT}, ["memlens[model] @ git+file://localhost/m@abc"]),
        (None, ["memlens[model]==7"]),
    ],
)
def test_the_advice_names_where_the_install_came_from(tmp_path, monkeypatch, origin, expected):
    record = {"METADATA": "Name: memlens\nVersion: 7\n"}
    if origin:
        record["direct_url.json"] = json.dumps(origin)
    write(tmp_path / "memlens-7.dist-info", record)
    monkeypatch.syspath_prepend(tmp_path)
    assert shlex.split(install_command("model"))[1:] == ["-m", "pip", "install", *expected]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"uv-receipt.toml": ""}, "uv tool install --force "),
        ({"pipx_metadata.json": "{}"}, "pipx install --force "),
        ({"memlens-7.dist-info/INSTALLER": "uv"}, "uv pip install --python "),
    ],
)
def test_the_advice_names_the_tool_that_made_the_install(tmp_path, monkeypatch, files, expected):
    write(tmp_path, files | {"memlens-7.dist-info/METADATA": "Name: memlens\nVersion: 7\n"})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert install_command("model").startswith(expected)
