"""The official MCP client, against `memlens mcp`."""

import json
import os
import shutil
import sys

import pytest
from mcp import Client, StdioServerParameters

from memlens.agents.mcp.server import server_for
from memlens.base.storage import data_dir
from tests.agents.conftest import OURS
from tests.agents.test_self_approval import ALLOWING, COMMENTED, WAYS, shared_policy
from tests.copies.samples import KILN, TIDES, renamed
from tests.support import audit, commit, git, write

FIELDS = "code", "severity", "status", "path", "name", "start_line", "end_line", "fingerprint"
SOURCE_FIELDS = "name", "version", "purl", "path", "start_line", "end_line", "licence"


def essence(findings):
    return [
        [*(finding[name] for name in FIELDS), *(finding["source"][name] for name in SOURCE_FIELDS)]
        for finding in findings
    ]


async def call(folder, tool, **arguments):
    """Give a tool's result, or the text of its error."""
    async with Client(server_for(folder)) as client:
        result = await client.call_tool(tool, arguments)
    return result.content[0].text if result.is_error else result.structured_content


async def test_each_tool_gives_the_command_lines_findings(repository):
    write(repository, {"sea.py": renamed("tides.py"), "oven.js": KILN})
    expected = essence(audit("--diff", "HEAD", "--model", "none")["findings"])
    assert len(expected) == 2
    command = ["-m", "memlens", "mcp"]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == {
            "check_code",
            "check_changes",
            "explain",
            "attribute",
        }
        assert all(tool.output_schema["properties"] and tool.description for tool in tools)

        async def called(tool, **arguments):
            result = (await client.call_tool(tool, arguments)).structured_content
            assert not any(
                word in json.dumps(result) for word in ("harbour", "Harbour", "soundings")
            )
            return result

        assert essence((await called("check_changes"))["findings"]) == expected
        checked = await called("check_code", code=renamed("tides.py"), filename="sea.py")
        assert essence(checked["findings"]) == expected[:1]
        explained = await called("explain", path="sea.py", line=3)
        assert essence(explained["findings"]) == expected[:1]
        assert explained["findings"][0]["match"]["renamed"]
        (credited,) = (await called("attribute", path="oven.js"))["credited"]
        assert credited["source"]["licence"] == "MIT"
        assert essence((await called("check_changes"))["findings"]) == expected[:1]
    assert "SPDX-SnippetBegin" in (repository / "oven.js").read_text()


async def test_clean_code_is_no_clearance(folder):
    report = await call(folder, "check_code", code=OURS, filename="new/ours.py")
    assert report["findings"] == []
    assert "no clearance" in report["summary"]


@pytest.mark.parametrize("way", WAYS)
async def test_an_uncommitted_approval_settles_nothing(repository, way):
    approve, shown = WAYS[way]
    async with Client(server_for(repository)) as client:
        write(repository, {"src/sea.py": TIDES})
        approve(repository)
        report = (await client.call_tool("check_changes", {})).structured_content
        assert [finding["severity"] for finding in report["findings"]] == ["warning"]
        assert shown in report["for_the_person"][0]
        arguments = {"code": COMMENTED, "filename": "src/sea.py"}
        report = (await client.call_tool("check_code", arguments)).structured_content
        assert [finding["severity"] for finding in report["findings"]] == ["warning"]
        before = (repository / "src/sea.py").read_text()
        await client.call_tool("attribute", {"path": "src/sea.py", "line": 3})
        assert (repository / "src/sea.py").read_text() == before


@pytest.mark.parametrize("where", ["inside", "ignored", "outside", "user's"])
async def test_nor_does_an_edit_of_an_extended_file(repository, where):
    policy = shared_policy(repository, where)
    async with Client(server_for(repository)) as client:
        write(repository, {"sea.py": TIDES, policy: ALLOWING})
        report = (await client.call_tool("check_changes", {})).structured_content
        assert [finding["severity"] for finding in report["findings"]] == ["warning"]
        (notice,) = report["for_the_person"]
        assert f"{policy.name}: licences is now" in notice
        done = (await client.call_tool("attribute", {"path": "sea.py"})).structured_content
        assert done["refused"] and not done["credited"]
        commit(repository, {})
        report = (
            await client.call_tool("explain", {"path": "sea.py", "line": 3})
        ).structured_content
        assert report["findings"][0]["severity"] == ("note" if where == "inside" else "warning")


async def test_a_committed_one_does_and_a_stricter_policy_counts_at_once(repository):
    commit(repository, {"memlens.toml": '[licences]\nallow = ["GPL-3.0-only"]\n'})
    write(repository, {"sea.py": TIDES})
    assert (await call(repository, "check_changes"))["findings"][0]["severity"] == "note"
    write(repository, {"memlens.toml": '[licences]\nallow = ["MIT"]\n'})
    assert (await call(repository, "check_changes"))["findings"][0]["severity"] == "warning"


async def test_commits_count_from_a_named_one(repository):
    start = git(repository, "rev-parse", "HEAD")
    commit(repository, {"sea.py": TIDES})
    assert (await call(repository, "check_changes"))["findings"] == []
    assert (await call(repository, "check_changes", since_commit=start))["findings"]
    assert "no revision" in await call(repository, "check_changes", since_commit="--output=x")


async def test_with_no_git_all_code_is_checked(folder):
    write(folder, {"sea.py": TIDES})
    assert [f["path"] for f in (await call(folder, "check_changes"))["findings"]] == ["sea.py"]


async def test_it_reads_only_inside_the_workspace(repository):
    write(repository, {"oven.js": KILN, "sea.py": COMMENTED, "app/ours.py": OURS})
    (repository / "app/link.js").symlink_to("../oven.js")
    workspace = repository / "app"
    for path in ("../oven.js", str(repository / "oven.js"), "link.js"):
        assert "not a file in the workspace" in await call(workspace, "explain", path=path, line=1)
        assert "not a file in the workspace" in await call(workspace, "attribute", path=path)
        assert "in the workspace" in await call(workspace, "check_code", code=OURS, filename=path)
    report = await call(workspace, "check_changes")
    assert report["findings"] == report["for_the_person"] == []


async def test_what_cannot_be_checked_is_an_error(repository):
    assert "not a file" in await call(repository, "explain", path="absent.py", line=1)
    assert "no line 99" in await call(repository, "explain", path="ours.py", line=99)
    assert "Nothing was examined" in await call(
        repository, "check_code", code=TIDES, filename="a.txt"
    )
    shutil.rmtree(data_dir() / "index")
    assert "no index" in await call(repository, "check_changes")
