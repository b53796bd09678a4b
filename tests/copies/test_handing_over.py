"""The bills of materials, the notices and SARIF, as those who receive them need them."""

import hashlib
import json
import os
import re
import shutil
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from benchmarks.validators import cyclonedx_faults, over_githubs_limits, sarif_faults, spdx_faults
from memlens.analysis.subject import subject_at
from memlens.cli.main import main
from memlens.licences.licence import Licence
from memlens.report import as_sarif, sarif_limits
from memlens.report.spdx_licences import References
from tests.copies.samples import KILN, SAMPLES, TIDES, manifest
from tests.samples import ROOT
from tests.source.test_notebooks import notebook
from tests.support import commit, git, memlens, write

NONE = "--model", "none"
FORMS = "spdx", "cyclonedx", "notices"
OF_ONE_RUN = re.compile(r'"(?:created|documentNamespace|timestamp|serialNumber)": "[^"]*"')
CITED = "// Copied from https://stackoverflow.com/a/12345?x=a|b%zz\n" + SAMPLES["hives.go"]


def written(form, *arguments):
    return memlens("audit", *NONE, "--format", form, *arguments).stdout


def spdx(*arguments):
    text = written("spdx", *arguments)
    assert spdx_faults(text) == []
    return json.loads(text)


def bytes_of(snippet, content):
    start, end = (snippet["ranges"][0][f"{side}Pointer"]["offset"] for side in ("start", "end"))
    return content[start - 1 : end]


def test_an_empty_project_has_valid_documents_with_their_own_time_and_number():
    assert sarif_faults(written("sarif")) == []
    assert cyclonedx_faults(written("cyclonedx")) == []
    bills, documents = [json.loads(written("cyclonedx")) for _ in range(2)], [spdx(), spdx()]
    assert len({uuid.UUID(bill["serialNumber"]) for bill in bills}) == 2
    assert documents[0]["documentNamespace"] != documents[1]["documentNamespace"]
    for time in (bills[0]["metadata"]["timestamp"], documents[0]["creationInfo"]["created"]):
        assert abs(datetime.now(UTC) - datetime.fromisoformat(time)) < timedelta(hours=1)
    assert len(documents[0]["packages"]) == 1 and "snippets" not in documents[0]


def test_each_has_declarations_and_corrections_and_no_reason(tmp_path, sources):
    cells = notebook(("code", "x = 1"), ("code", TIDES.replace("745", "746")))
    files = {"a.js": KILN, "b.py": TIDES, "c/d.go": CITED, "e.ipynb": cells}
    head = commit(tmp_path, files | manifest("shop", "3.0.0"))
    private = "--reason", "Private words"
    memlens("accept", "a.js", "--not-a-copy", *private)
    memlens("accept", "b.py", "--source", "pkg:pypi/moon@2", "--licence", "LicenseRef-X", *private)
    texts = {form: written(form) for form in FORMS}
    for text in texts.values():
        assert "pkg:pypi/moon@2" in text and "CC-BY-SA" in text
        assert "kiln" not in text and "a.js:" not in text and "Private" not in text
    assert cyclonedx_faults(texts["cyclonedx"]) == []
    memlens("audit", *NONE, "--output", "bom.spdx.json")
    text = Path("bom.spdx.json").read_text()
    assert spdx_faults(text) == []
    document = json.loads(text)
    project = document["packages"][0]
    assert (project["name"], project["versionInfo"]) == ("shop", "3.0.0")
    assert project["sourceInfo"] == f"Commit {head}."
    names = {item["SPDXID"]: item["name"] for item in document["packages"] + document["snippets"]}
    origins = {
        names[link["spdxElementId"]].partition(":")[0]: names[link["relatedSpdxElement"]]
        for link in document["relationships"]
        if link["relationshipType"] == "GENERATED_FROM"
    }
    assert origins.keys() == {"b.py", "c/d.go", "e.ipynb"} and origins["b.py"] == "moon"
    assert "LicenseRef-X" in {snippet["licenseConcluded"] for snippet in document["snippets"]}


def test_one_commit_gives_the_same_from_any_checkout(tmp_path, sources, monkeypatch):
    licensed = "// Copyright 2020 Bee Ltd\n// SPDX-License-Identifier: MPL-2.0\n" + CITED
    files = {"a.js": KILN, "src/b.js": KILN, "src/c.py": TIDES, "src/d.go": licensed}
    commit(first := tmp_path / "first", files)
    shutil.copytree(first, second := tmp_path / "second")
    for age, name in enumerate(files):
        os.utime(first / name, (1e9 + age, 1e9 + age))
        os.utime(second / name, (1e9 - age, 1e9 - age))
    for form in FORMS:
        monkeypatch.chdir(first)
        text = written(form)
        monkeypatch.chdir(second / "src")
        assert OF_ONE_RUN.sub("", written(form, second)) == OF_ONE_RUN.sub("", text)
        assert "src/d.go" in text


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("cp1252", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_a_snippet_is_the_bytes_of_its_copy(tmp_path, sources, encoding, end):
    content = f"print('déjà vu')\n\n{TIDES}\nprint(2)\n".replace("\n", end).encode(encoding)
    write(tmp_path, {"a.py": content})
    document = spdx()
    (snippet,), (file,) = document["snippets"], document["files"]
    assert bytes_of(snippet, content).decode(encoding) == TIDES.replace("\n", end)
    assert snippet["ranges"][1]["startPointer"]["lineNumber"] == 3
    assert file["checksums"][0]["checksumValue"] == hashlib.sha1(content).hexdigest()


def test_or_of_what_was_staged_or_piped(tmp_path, sources):
    commit(tmp_path, {"ours.py": ""})
    write(tmp_path, {"a.py": (content := f"x = 1\n{TIDES}".encode())})
    git(tmp_path, "add", "a.py")
    write(tmp_path, {"a.py": "x = 2\n"})
    piping = ["audit", *NONE, "--format=spdx", "-", "--stdin-filename=a.py"]
    piped = json.loads(CliRunner().invoke(main, piping, input=content).stdout)
    for document in (spdx("--staged"), piped):
        assert bytes_of(document["snippets"][0], content).decode() == TIDES


def test_a_licence_that_spdx_does_not_list_is_defined_in_the_document():
    def spelled(expression, text="Their terms"):
        return references.expression(Licence(expression, "", None, lambda: [("LICENSE", text)]))

    references = References()
    for listed in ("MIT", "(MIT OR Zlib) AND GPL-2.0-only WITH Classpath-exception-2.0"):
        assert spelled(listed) == listed
    assert spelled("unknown") == spelled("conflicting") == "NOASSERTION"
    assert not references.definitions
    assert spelled("MIT OR LicenseRef-Own") == "MIT OR LicenseRef-Own"
    assert spelled("LicenseRef-Own", "Other terms") == "LicenseRef-Own-2"
    assert [one["extractedText"] for one in references.definitions] == [
        "Their terms",
        "Other terms",
    ]
    odd = (
        *("LicenseRef-scancode-public-domain", "Apache-2.0+", "LLVM-exception", "UnRAR"),
        *("GPL-2.0-only WITH AdditionRef-x", "DocumentRef-a:LicenseRef-b_é"),
        *("LicenseRef-scancode-generic-exception", "LicenseRef-Own WITH LLVM-exception"),
    )
    document = spdx()
    document["packages"][0]["licenseConcluded"] = " AND ".join(map(spelled, odd))
    document["hasExtractedLicensingInfos"] = references.definitions
    assert spdx_faults(json.dumps(document)) == []
    assert [one["name"] for one in references.definitions[2:]] == list(odd)


def test_a_project_is_named_by_its_address_without_the_password(tmp_path):
    commit(tmp_path, {"a.c": ""})
    git(tmp_path, "remote", "add", "origin", "https://me:word@example.invalid/team/shop.git")
    write(tmp_path, {"bom.json": ""})
    assert (subject_at(tmp_path).name, subject_at(tmp_path).has_uncommitted_code) == ("shop", False)
    write(tmp_path, {"b.c": ""})
    assert subject_at(tmp_path).has_uncommitted_code


def sarif_of(levels, text=lambda number: str(number)):
    results = [
        {"level": level, "message": {"text": text(number)}, "locations": []}
        for number, level in enumerate(levels)
    ]
    return as_sarif.log(results, [], {}, Path.cwd())


def test_sarif_keeps_the_strongest_that_github_takes_and_says_so(caplog):
    assert not json.loads(sarif_of(["note"] * 5000))["runs"][0]["properties"]["results_left_out"]
    assert not caplog.text
    text = sarif_of(["note"] * 5001 + ["warning"])
    assert over_githubs_limits(text) == []
    (run,) = json.loads(text)["runs"]
    assert [int(r["message"]["text"]) for r in run["results"]] == [*range(4999), 5001]
    (notice,) = run["invocations"][0]["toolExecutionNotifications"]
    assert "5,000 strongest of 5,002" in notice["message"]["text"] in caplog.text
    assert run["properties"]["results_left_out"] == 2


def test_and_no_more_than_it_can_upload(monkeypatch):
    monkeypatch.setattr(sarif_limits, "MAX_GZIPPED_BYTES", 20_000)
    (run,) = json.loads(sarif_of(["note"] * 50, lambda _: os.urandom(1000).hex()))["runs"]
    assert 0 < len(run["results"]) == 50 - run["properties"]["results_left_out"] < 20


def test_a_cut_is_told_and_the_gate_counts_every_finding(tmp_path, sources, monkeypatch):
    monkeypatch.setattr(sarif_limits, "MAX_RESULTS", 1)
    write(tmp_path, {"a.js": KILN, "b.py": TIDES})
    result = memlens("audit", *NONE, "--format=sarif", "--fail-on=note", status=1)
    assert sarif_faults(result.stdout) == [] and "1 strongest of 2 findings" in result.stderr
    assert [r["level"] for r in json.loads(result.stdout)["runs"][0]["results"]] == ["warning"]


def test_the_sample_workflow_may_upload_from_a_private_repository():
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text("utf-8"), re.DOTALL)
    (workflow,) = (yaml.safe_load(block) for block in blocks if "upload-sarif" in block)
    wanted = {"actions": "read", "contents": "read", "security-events": "write"}
    assert workflow["permissions"] == wanted
