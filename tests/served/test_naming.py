"""Who may name a server."""

import json

import pytest

from memlens.base.errors import MemlensError
from memlens.base.storage import config_dir
from memlens.lsp.preferences import Preferences
from tests.served.servers import GATE, standing_in
from tests.support import memlens, refusal, write


@pytest.mark.parametrize(
    ("file", "heading"),
    [("memlens.toml", ""), ("pyproject.toml", "[tool.memlens]\n"), ("inner/memlens.toml", "")],
)
def test_a_project_cannot_name_a_server(project, file, heading):
    asked = []
    with standing_in(lambda *request: asked.append(request)) as url:
        for spelling in (url, url.upper(), f" {url}/", url.replace("http", "https")):
            write(project, {file: f"{heading}index = {json.dumps(spelling)}", "inner/a.py": "a()"})
            assert "a project cannot" in refusal("audit", *GATE)
        for spelling in (url.replace("//", "/"), url[5:], url[7:], f"./{url}", f"~/../{url}"):
            write(project, {file: f"{heading}index = {json.dumps(spelling)}"})
            assert refusal("audit", *GATE)
    assert not asked


def test_the_user_can(url, index, project):
    memlens("audit", *GATE, status=1, MEMLENS_INDEX=url)
    write(config_dir(), {"memlens.toml": f'index = "{url}/"'})
    memlens("audit", *GATE, status=1)
    write(project, {"memlens.toml": f'index = "{url}"'})
    assert "cannot" not in memlens("audit", *GATE, status=1).stderr
    write(project, {"memlens.toml": f'index = "{url}/other"'})
    assert "a project cannot" in refusal("audit", *GATE)
    assert "a project cannot" in memlens("audit", *GATE, "--index", index, status=1).stderr


@pytest.mark.parametrize(
    "url",
    ["http://", "ftp://127.0.0.1", "http://127.0.0.1:x", "http://[", "http://me:hush@127.0.0.1:1"],
)
def test_a_bad_url_is_named_as_such_and_not_quoted(offline, url):
    message = refusal("audit", *GATE, "--index", url)
    assert "URL" in message and "hush" not in message


def test_an_editor_names_a_server_only_as_it_starts_one(tmp_path):
    preferences = Preferences({}, {"index": (url := "http://127.0.0.1:1")})
    preferences.update({"memlens": {"index": url}})
    assert preferences.load(tmp_path).index == url
    preferences.update({"memlens": {"index": "HTTP://127.0.0.1:2"}})
    with pytest.raises(MemlensError, match="a workspace cannot"):
        preferences.load(tmp_path)
