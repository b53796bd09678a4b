"""Which licences are allowed, and what each asks for."""

import pytest

from memlens.base.errors import MemlensError
from memlens.config.settings import Licences, load_settings
from memlens.licences.catalog import standard_text
from memlens.licences.inherited import project_licence
from memlens.licences.policy import Policy
from tests.copies.samples import MIT, manifest
from tests.support import write

CLASSPATH = "GPL-2.0-only WITH Classpath-exception-2.0"


@pytest.mark.parametrize(
    ("allow", "deny", "expression", "is_allowed"),
    [
        (["MIT", "BSD-*"], [], "BSD-3-Clause", True),
        (["mit"], [], "MIT", True),
        (["MIT"], [], "ISC", False),
        ([], [], "MIT", False),
        (["MIT"], ["GPL-*"], "GPL-3.0-only OR MIT", True),
        (["MIT"], ["GPL-*"], "GPL-3.0-only AND MIT", False),
        (["MIT", "Zlib"], [], "(MIT OR ISC) AND (Zlib OR GPL-2.0-only)", True),
        (None, ["GPL-*"], "LGPL-2.1-only", True),
        (None, ["GPL-*"], CLASSPATH, False),
        ([CLASSPATH], ["GPL-*"], CLASSPATH, True),
        ([CLASSPATH], [], "GPL-2.0-only", False),
        (["MIT"], ["MIT"], "MIT", False),
        (None, ["GPL-3.0"], "GPL-3.0-or-later", False),
        (["GPL-3.0-only"], [], "GPL-2.0-or-later", True),
        (["GPL-3.0-only"], [], "GPL-2.0-only", False),
        (None, ["GPL-*"], "unknown", False),
        (["*"], [], "conflicting", False),
        (["unknown"], [], "unknown", True),
        (None, ["AGPL-*"], "SSPL-1.0", False),
        (None, ["AGPL-*"], "BUSL-1.1", False),
        (None, ["AGPL-*"], "CC-BY-NC-4.0", False),
        (None, ["AGPL-*"], "MIT", True),
        (["*"], ["GPL-*"], "SSPL-1.0", True),
        (["*"], ["GPL-3.0-only"], "GPL-3.0-or-later", False),
        (["*"], ["EUPL-1.2"], "EUPL-1.2+", False),
    ],
)
def test_a_policy_understands_expressions(allow, deny, expression, is_allowed):
    licences = Licences(None if allow is None else tuple(allow), tuple(deny))
    assert Policy(licences).rule(expression, "GPL-3.0-only").is_allowed == is_allowed


@pytest.mark.parametrize(
    ("project", "expression", "is_allowed"),
    [
        (None, "MIT", True),
        (None, "MPL-2.0", False),
        ("MIT", "GPL-3.0-only", False),
        ("GPL-3.0-only", "GPL-2.0-or-later", True),
        ("GPL-3.0-only", "GPL-2.0-only", False),
        ("GPL-2.0-only", "GPL-3.0-or-later", False),
        ("AGPL-3.0-only", "LGPL-2.1-only", True),
        ("LGPL-2.1-only", "GPL-2.0-only", False),
        ("GPL-3.0-only OR MIT", "GPL-3.0-only", False),
        ("BUSL-1.1", "BUSL-1.1", False),
        ("GPL-3.0-only", "unknown", False),
        ("FSL-1.1-MIT", "FSL-1.1-MIT", False),
        (None, "Apache-2.0 WITH LLVM-exception", True),
        (None, "MIT WITH AdditionRef-ours", False),
        (None, "MIT WITH LicenseRef-scancode-commons-clause", False),
    ],
)
def test_without_a_policy_the_projects_licence_decides(project, expression, is_allowed):
    assert Policy(Licences()).rule(expression, project).is_allowed == is_allowed


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("GPL-2.0-only OR MIT", "MIT asks you to keep its copyright notice"),
        ("Apache-2.0", "NOTICE"),
        ("MIT AND AGPL-3.0-only", "over a network"),
        ("MPL-2.0", "your changes to it"),
        ("CC-BY-NC-4.0", "read its terms"),
        ("unknown", "permission"),
    ],
)
def test_what_a_licence_asks_for(expression, words):
    assert words in Policy(Licences()).rule(expression, None).obligation


@pytest.mark.parametrize("entry", ["GLP-*", "Apache 2", "MIT OR ISC", "", "GPL", "LGPL", "BSD"])
def test_an_entry_that_matches_nothing_is_refused(entry):
    with pytest.raises(MemlensError, match="matches no SPDX id"):
        Policy(Licences(deny=(entry,)))


def test_either_spelling_is_read_and_a_wrong_key_is_refused(tmp_path):
    write(tmp_path, {"memlens.toml": '[licenses]\ndeny = ["GPL-*"]'})
    assert load_settings(tmp_path, {}, "").licences == Licences(deny=("GPL-*",))
    write(tmp_path, {"memlens.toml": '[licences]\ndenied = ["GPL-*"]'})
    with pytest.raises(MemlensError, match="`allow` and `deny`"):
        load_settings(tmp_path, {}, "")


def test_a_manifest_outweighs_a_licence_file(tmp_path):
    assert project_licence(tmp_path) is None
    write(tmp_path, {"LICENSE": MIT})
    assert project_licence(tmp_path) == "MIT"
    write(tmp_path, manifest("ours", license="MIT OR Apache-2.0"))
    assert project_licence(tmp_path) == "MIT OR Apache-2.0"


def test_the_project_s_own_licence_is_read_as_a_source_s_is(tmp_path):
    write(tmp_path, {"LICENSE.md": standard_text("FSL-1.1-MIT")})
    assert project_licence(tmp_path) == "FSL-1.1-MIT"
    write(tmp_path, {"LICENSE.md": standard_text("MIT")} | manifest("ours", license="GPL-3.0-only"))
    assert project_licence(tmp_path) is None
