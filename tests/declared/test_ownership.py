"""Which notices are the project's own."""

import pytest

from tests.copies.samples import MIT
from tests.declared.conftest import AGPL, SPDX, TAG, TIDE, commented, declared
from tests.support import commit, git, write

THEIR_MIT = MIT.replace("The Harbour Project", "Ada Marsh")


def signed(holder, licence="MIT"):
    return f"# Copyright (c) 2019 {holder}\n# {TAG} {licence}\n\n{TIDE}"


def paths(findings):
    return sorted(finding["path"] for finding in findings)


def test_another_s_tag_is_a_warning_on_the_whole_file(found):
    (finding,) = found({"a.py": AGPL + TIDE})
    assert (finding["severity"], finding["start_line"], finding["end_line"]) == ("warning", 1, 7)
    assert finding["source"]["licence"] == "AGPL-3.0-only"
    assert finding["source"]["name"] is finding["source"]["url"] is None


@pytest.mark.parametrize(
    "notice",
    [
        "Copyright 2019 Ada Marsh",
        "Portions Copyright Ada Marsh",
        "© 2019 Ada Marsh",
        "版权所有 2019 Ada Marsh",
        THEIR_MIT,
    ],
)
def test_another_s_copyright_is_a_note(found, notice):
    (finding,) = found({"a.py": f"{commented(notice)}\n{TIDE}"})
    assert (finding["severity"], finding["source"]["name"]) == ("note", "Ada Marsh")


def test_terms_that_forbid_use_are_a_warning(found):
    notice = "Copyright 2019 Ada Marsh\nThis code may not be used for commercial purposes."
    (finding,) = found({"a.py": f"{commented(notice)}\n{TIDE}"})
    assert finding["severity"] == "warning"


def test_the_project_s_own_people(found, project):
    commit(project, {"AUTHORS": "Bo Reed <bo@example.invalid>\n\nThird-party code:\nAda Marsh\n"})
    git(project, "commit", "--allow-empty", "-m", "x", "--author", "Cy Fenn <cy@example.invalid>")
    holders = ["The Harbour Authors", "Bo Reed", "Cy Fenn", "the contributors", "Ada Marsh"]
    files = {f"{n}.py": signed(holder) for n, holder in enumerate(holders)}
    assert paths(found(files | {"tag.py": f"# {TAG} MIT\n{TIDE}"})) == ["4.py"]


def test_an_own_header_hides_neither_a_second_one_nor_copyleft(found):
    own = "# Copyright 2020 The Harbour Project\n\n"
    files = {"a.py": own + signed("Ada Marsh"), "b.py": signed("Harbour", "AGPL-3.0-only")}
    files["c.py"] = signed("Harbour", "Apache-2.0")
    assert paths(found(files)) == ["a.py", "b.py"]


def test_contributors_who_sign_the_usual_header(found, project):
    write(project, {"LICENSE": MIT.replace("The Harbour Project", "Various Authors")})
    mark = "# $Quay: a.py,v 1.4 2020/01/01 bo Exp $\n"
    files = {f"main{n}.py": mark + signed("Bo Reed") for n in range(6)}
    files |= {"one.py": mark + signed("Cy Fenn"), "two.py": signed("Di Holt")}
    theirs = {
        "compat/a.py": mark + signed("Ada Marsh"),
        "firm.py": signed("Estuary Inc."),
        "marked.py": mark.replace("Quay", "Tidekit") + TIDE,
    }
    assert paths(found(files | theirs)) == sorted(theirs)
    assert declared("one.py") == [] and len(declared("firm.py")) == 1


def test_many_files_of_one_origin_do_not_become_the_project_s(found):
    findings = found({f"lib/{n}.py": signed("Estuary Inc.", "Apache-2.0") for n in range(20)})
    assert [finding["source"]["name"] for finding in findings] == ["Estuary Inc"] * 20


def test_without_a_licence_file_most_files_decide(found, project):
    (project / "LICENSE").unlink()
    assert paths(found({"a.py": AGPL + TIDE})) == ["a.py"]
    files = {f"{n}.py": f"# {TAG} GPL-2.0-only\n{TIDE}" for n in range(8)}
    assert paths(found(files)) == paths(declared("a.py", "1.py")) == ["a.py"]


def test_variants_and_choices_of_the_own_licence(found):
    files = {"LICENSE": "GPL-2.0-only\n", "later.py": f"# {TAG} GPL-2.0-or-later\n{TIDE}"}
    files["choice.py"] = f"# {TAG} GPL-2.0-only OR MIT\n{TIDE}"
    files["other.py"] = f"# {TAG} GPL-3.0-only\n{TIDE}"
    assert paths(found(files)) == ["other.py"]


def test_a_package_s_licence_is_own_and_a_library_s_is_not(found):
    manifest = '{"name": "harbour-server", "license": "AGPL-3.0-only"}'
    files = {"server/package.json": manifest, "server/a.py": AGPL + TIDE}
    files |= {"client/LICENSE": MIT, "client/a.py": TIDE}
    files |= {"lib/tidekit/LICENSE": THEIR_MIT, "lib/tidekit/src/a.py": TIDE}
    (finding,) = found(files)
    assert (finding["source"]["name"], finding["source"]["licence"]) == ("tidekit", "MIT")
    assert "lib/tidekit/LICENSE says" in finding["message"]


def test_a_hidden_script_does_not_hide_the_project_s_licence(found):
    files = {f"{name}.py": TIDE for name in "bcd"} | {"a.py": f"# {TAG} MIT\n{TIDE}"}
    assert found(files | {".lintrc.js": "rules();\n"}) == []


def test_a_parser_generator_s_skeleton_binds_nobody(found):
    assert found({"a.py": signed("Gnu Inc.", "GPL-3.0-or-later WITH Bison-exception-2.2")}) == []


@pytest.mark.parametrize(
    ("licence", "origin", "severities"),
    [
        ("MIT", "From tidekit 1.2, tide.py:1-6 (pkg:pypi/tidekit@1.2)", []),
        ("MIT", "Found on a forum", ["note"]),
        ("GPL-3.0-only", "From tidekit 1.2, tide.py:1-6", ["warning"]),
    ],
)
def test_only_an_allowed_snippet_that_attribute_wrote_is_no_finding(
    found, licence, origin, severities
):
    tags = "SnippetBegin", "SnippetCopyrightText: 2019 Ada Marsh", f"License-Identifier: {licence}"
    head = "".join(f"# {SPDX}{tag}\n" for tag in (*tags, f"SnippetComment: {origin}"))
    findings = found({"a.py": f"x = 1\n{head}{TIDE}# {SPDX}SnippetEnd\ny = 2\n"})
    assert [finding["severity"] for finding in findings] == severities
    assert all((f["start_line"], f["end_line"]) == (2, 12) for f in findings)


@pytest.mark.parametrize(
    ("at_the_top", "nested"),
    [
        ("2018-present, Bo (Rob) Reed and Harbour contributors", "2018-present, Bo (Rob) Reed"),
        ("2018 Bo Quentin Reed", "2019-now Bo Q. Reed and friends"),
        ("2018 Quay Works, Inc.", "2020 QuayWorks LLC"),
    ],
)
def test_a_nested_licence_with_the_project_s_holder(found, at_the_top, nested):
    files = {"LICENSE": MIT.replace("The Harbour Project", at_the_top), "core/a.py": TIDE}
    assert found(files | {"core/LICENSE": MIT.replace("The Harbour Project", nested)}) == []


@pytest.mark.parametrize(
    "manifest",
    [
        {"pnpm-workspace.yaml": "packages:\n  - 'parts/*'\n"},
        {"Cargo.toml": '[workspace]\nmembers = [\n  "parts/core",\n]\n'},
        {"go.work": "use (\n\t./parts/core\n)\n"},
        {"parts/core/package.json": '{"name": "@harbour/core"}'},
    ],
)
def test_a_workspace_s_member_is_own_unless_it_is_a_fork(found, project, manifest):
    commit(project, manifest)
    assert found({"parts/core/LICENSE": THEIR_MIT, "parts/core/a.py": TIDE}) == []
    assert len(found({"parts/core/README.md": "A fork of Tidekit.\n"})) == 1


def test_a_large_share_of_the_project_is_its_own_unless_it_is_copyleft(found):
    files = {f"core/{n}.py": TIDE for n in range(45)} | {"core/LICENSE": THEIR_MIT}
    files |= {f"lib/{n}.py": signed("Estuary Inc.", "Apache-2.0") for n in range(45)}
    assert found(files) == []
    findings = found({f"lib/{n}.py": signed("Estuary Inc.", "AGPL-3.0-only") for n in range(45)})
    assert [finding["severity"] for finding in findings] == ["warning"] * 45


def test_a_contributor_s_stand_in_is_own_without_a_mark_of_import(found):
    files = {"CREDITS": "Bo Reed - the port to Quay\n", "compat/own.py": signed("Bo Reed")}
    theirs = {
        "compat/copyleft.py": signed("Bo Reed", "GPL-3.0-only"),
        "compat/marked.py": f"# $Quay: a.py,v 1.4 $\n{signed('Bo Reed')}",
        "compat/stranger.py": signed("Ada Marsh"),
    }
    assert paths(found(files | theirs)) == sorted(theirs)


def test_a_contributor_s_employer_may_sign_the_usual_header(found, project):
    commit(project, {f"{n}.py": signed(name) for n, name in enumerate(["Bo Reed", "Cy Fenn"] * 3)})
    git(project, "commit", "--allow-empty", "-m", "x", "--author", "Di Holt <di@quay.invalid>")
    files = {"a.py": signed("Di Holt"), "b.py": signed("Quay LLC"), "c.py": signed("Estuary LLC")}
    assert paths(found(files)) == ["c.py"]


def test_a_dedication_counts_only_with_an_outsider(found):
    files = {
        "a.py": f"# Placed in the public domain.\n\n{TIDE}",
        "b.py": f"# {TAG} CC0-1.0\n{TIDE}",
    }
    assert paths(found(files | {"c.py": f"# A. J. Marsh\n# Public domain.\n\n{TIDE}"})) == ["c.py"]


def test_where_most_authors_dedicate_their_files_a_signature_is_the_project_s(found):
    unsigned = f"# This module is in the public domain.\n\n{TIDE}"
    theirs = dict.fromkeys(("a.py", "compat/b.py"), f"# Author: Ada Marsh\n{unsigned}")
    findings = found(theirs | {f"lib/{n}.py": unsigned for n in range(45)})
    assert paths(findings) == [*theirs]
    assert {f["source"]["licence"] for f in findings} == {"LicenseRef-scancode-public-domain"}
    own = {f"lib/{n}.py": f"# Author: Bo Reed\n{unsigned}" for n in range(45)}
    ported = {"c.py": f"# Ported from Tidekit\n{unsigned}"}
    assert paths(found(own | ported)) == ["c.py", "compat/b.py"]


def test_an_ignore_comment_is_no_part_of_a_notice(found):
    (finding,) = found(
        {"a.py": f"# Copyright 2015 Zed Corp  memlens: ignore[declared] why\n{TIDE}"}
    )
    assert finding["source"]["name"] == "Zed Corp"
    assert finding["declaration"]["text"] == "Copyright 2015 Zed Corp"


def test_whoever_signs_the_project_s_header_is_its_own_but_another_project(found):
    part = "# This file is part of Harbour.\n"
    files = {"a.py": part + signed("Ada Marsh"), "b.py": part + signed("Estuary Inc.")}
    theirs = {
        "c.py": part + signed("The Tidekit Authors"),
        "d.py": part + signed("Cy Fenn", "AGPL-3.0-only"),
    }
    assert paths(found(files | theirs)) == sorted(theirs)


def test_people_who_sign_together_below_the_project_s_name_need_not_be_git_authors(found):
    title, own = "# Harbour: tide tables\n", "# Copyright 2020 The Harbour Project\n"
    files = {"a.py": title + own + signed("Bo Reed"), "b.py": title + own + signed("S.A. Lock")}
    theirs = {
        "untitled.py": own + signed("Ada Marsh"),
        "compat/a.py": title + own + signed("Cy Fenn"),
        "copyleft.py": title + own + signed("Di Holt", "AGPL-3.0-only"),
        "firm.py": title + own + signed("Estuary Inc."),
        "dotted.py": title + own + signed("Tidekit B.V."),
        "ported.py": f"{title}# Based on older work.\n{own}{signed('Ed Pike')}",
    }
    assert paths(found(files | theirs)) == sorted(theirs)


def test_a_link_above_mere_constants_only_explains_them(found):
    link = "# https://github.com/estuary/tidekit/blob/main/a.py#L4\n"
    assert found({"a.py": f"x = 1\n\n{link}HIGH_TIDE = 1\nLOW_TIDE = 2\n"}) == []
