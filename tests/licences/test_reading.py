"""The licence of some lines, by their file and their project."""

import json
import random
import subprocess
import sys

import pytest

from memlens.licences.catalog import standard_text
from memlens.licences.obligations import is_permissive
from memlens.licences.reader import FileReader
from memlens.licences.tree import SourceTree
from memlens.source.manifests import read_manifest

MIT = f"Copyright (c) 2020 The Harbour Project\n\n{standard_text('MIT')}"
GPL = standard_text("GPL-3.0-only")
GPL_NOTICE = standard_text("GPL-3.0-or-later").partition("GNU GENERAL PUBLIC")[0]
HOLDER = "Copyright 2021 The Kiln Works\n"
CODE = "".join(f"step_{number} = fire({number})\n" for number in range(20))
OURS = "ours = 1\n"  # the line whose licence is asked for
# In two parts, or tools that read these tags would take them for this file's.
TAG, BEGIN, END = (f"SPDX-{t}" for t in ("License-Identifier:", "SnippetBegin", "SnippetEnd"))


def commented(text):
    return "".join(f"# {line}\n" for line in text.split("\n"))


def read(text, files=None, path="src/a.py"):
    files = {"LICENSE": MIT} if files is None else files
    text += OURS * (OURS not in text)
    line = text[: text.index(OURS)].count("\n") + 1
    return FileReader(SourceTree(files, files.get), path, text, "python").licence(line, line)


def snippet(licence, code):
    return f"# {BEGIN}\n# {TAG} {licence}\n{code}# {END}\n"


@pytest.mark.parametrize(
    "terms",
    [
        "Only customers with a paid licence may use this file.",
        "For internal use at the Kiln Works only. Do not share outside the company.",
        "This file is confidential.",
        "This file is not open source.",
        "Provided under NDA.",
        "This code may be used only with our hardware.",
        "Distributed under the same terms as the loom package.",
        "UNLICENSED",
        "Free for personal use. Companies must ask first.",
        "The MIT license of this repository does not apply to this file.",
        "This file is not covered by the MIT license.",
        "Licensed under the Kiln Fair Use License 1.0. See LICENSE.",
        "Licensed under the Tide License 2.0; you may not use this file except in compliance.",
        "See LICENSE.enterprise for terms.",
        "See the file COPYING for the licence.",
        "Released under the MIT license, except that it may not be used by banks.",
        f"{TAG} MIT\nYou may not sell this software.",
        f"{TAG} MIT unless you compete with us",
        f"{TAG} Kiln-Public-9.0",
        "Nutzung nur mit schriftlicher Genehmigung.",
        "Ce fichier est soumis à la licence du four.",
        "未经许可不得转载",
    ],
)
def test_terms_that_no_known_licence_explains_do_not_take_the_project_s(terms):
    assert read(commented(HOLDER + terms)).expression == "unknown"


@pytest.mark.parametrize(
    "words",
    [
        "All rights reserved.",
        "See LICENSE for details.",
        "Its use is governed by an MIT-style license that can be found in the LICENSE file.",
        "Released under the MIT license. It is not under the GNU General Public License version 2.",
        f"{TAG} MIT\nLicensed to PSF under a Contributor Agreement.",
        "This function must not be used from a signal handler.",
        "Handles the proprietary format of older kilns.",
        "Written at MIT, and ported to BSD.",
        "Unauthorized requests get a 401.",
        "Reads license plates.",
        "A line editor, avoiding the GPL.",
        "Lizenz: MIT",
    ],
)
def test_ordinary_words_in_a_header_are_no_terms(words):
    assert read(commented(HOLDER + words)).expression == "MIT"


@pytest.mark.parametrize("name", ["MIT", "BSD-3-Clause", "Apache-2.0"])
@pytest.mark.parametrize(
    "rider",
    [
        "The Software may not be used in weapons.",
        "This permission is limited to individuals and charities.",
        "A fee of 100 dollars is due for each installation.",
        "Any derivative work must be released under this same license with its source code.",
        "Diese Software darf nicht verkauft werden.",
    ],
)
def test_a_rider_anywhere_in_a_permissive_licence_is_seen(name, rider):
    paragraphs = standard_text(name).split("\n\n")
    for place in (0, 2, len(paragraphs)):
        text = "\n\n".join([*paragraphs[:place], rider, *paragraphs[place:]])
        assert not is_permissive(read("", {"LICENSE": text}).expression), place


def test_words_put_into_a_licence_s_grant_change_it():
    text = standard_text("BSD-3-Clause").replace("and use in", "and use for research in")
    licence = read("", {"LICENSE": text})
    assert licence.expression == "unknown" and "for research" in licence.where


@pytest.mark.parametrize(
    ("header", "expression"),
    [
        ("License: https://creativecommons.org/licenses/by-nc-sa/3.0/", "CC-BY-NC-SA-3.0"),
        ("Ce fichier est régi par la licence CeCILL, version 2.1.", "CECILL-2.1"),
        (f"{TAG} MIT\n{TAG} GPL-3.0-only", "MIT AND GPL-3.0-only"),
        (f"{TAG} EUPL-1.2+", "EUPL-1.2+"),
        (f"{TAG} gpl-2.0+", "GPL-2.0-or-later"),
        (f"{TAG} eCos-2.0", "GPL-2.0-or-later WITH eCos-exception-2.0"),
        (f"{TAG} GPL-3.0-only WITH AdditionRef-ours", "GPL-3.0-only WITH AdditionRef-ours"),
        (f"{TAG} Apache 2.0", "Apache-2.0"),
        (f"REUSE-IgnoreStart\n{TAG} GPL-3.0-only\nREUSE-IgnoreEnd", "MIT"),
        ("Dual licensed under GPLv2 & MIT", "GPL-2.0-only OR MIT"),
        (f"{standard_text('ISC')}\n\nAlternatively:\n\n{GPL_NOTICE}", "ISC OR GPL-3.0-or-later"),
        (f"{standard_text('ISC')}\n\nParts:\n\n{GPL_NOTICE}", "ISC AND GPL-3.0-or-later"),
        (
            GPL_NOTICE + standard_text("Bison-exception-2.2"),
            "GPL-3.0-or-later WITH Bison-exception-2.2",
        ),
        (GPL_NOTICE.replace("GNU General", "GNU Affero General"), "AGPL-3.0-or-later"),
        (GPL_NOTICE.replace("version 3", "version 2"), "GPL-2.0-or-later"),
    ],
)
def test_what_a_header_names(header, expression):
    assert read(commented(header)).expression == expression


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        (f"# {TAG} MIT\n{CODE}{snippet('GPL-3.0-only', OURS)}", "GPL-3.0-only"),
        (f"# {TAG} MIT\n{CODE}{snippet('GPL-3.0-only', CODE)}{OURS}", "MIT"),
        (snippet("ISC", CODE) + OURS, "MIT"),
        (snippet("GPL-3.0-only", CODE + snippet("ISC", OURS)), "ISC"),
        (snippet("GPL-3.0-only", snippet("ISC", CODE) + OURS), "GPL-3.0-only"),
        (f"# {TAG} GPL-3.0-only\n{CODE}# {BEGIN}\n# {TAG} ISC\n{OURS}", "GPL-3.0-only AND ISC"),
        (CODE + commented(GPL_NOTICE) + OURS + CODE, "MIT AND GPL-3.0-or-later"),
        (CODE + OURS + commented(GPL_NOTICE) + CODE, "MIT"),
        (f"{CODE}# Taken from the loom (GPLv3).\n{OURS}{CODE}", "MIT AND GPL-3.0-only"),
        (f'{CODE}__license__ = "Ask us"\n', "unknown"),
        (CODE + OURS + commented(GPL_NOTICE), "GPL-3.0-or-later"),
        (f"{CODE}{OURS}# {TAG} GPL-3.0-only\n{CODE}", "MIT AND GPL-3.0-only"),
        (f'{CODE}__license__ = "GPL-3.0-only"\n', "MIT AND GPL-3.0-only"),
    ],
)
def test_the_licence_is_that_of_the_lines(text, expression):
    assert read(text).expression == expression


def test_lines_in_and_beside_a_snippet_have_both_licences():
    reader = FileReader(SourceTree({}, {}.get), "a.py", snippet("ISC", CODE) + CODE, "python")
    assert reader.licence(3, 30).expression == "unknown"
    text = f"# {TAG} MIT\n{CODE}{snippet('ISC', CODE)}"
    reader = FileReader(SourceTree({}, {}.get), "a.py", text, "python")
    assert reader.licence(3, 30).expression == "MIT AND ISC"


def test_a_permissive_text_in_code_or_further_down_does_not_relax_copyleft():
    for text in (f'NOTICE = """x\n{MIT}"""\n{CODE}', CODE + commented(MIT) + OURS + CODE):
        assert not is_permissive(read(CODE + text, {"COPYING": GPL}).expression)


def annotations(*rows):
    tables = (
        f'[[annotations]]\npath = "{path}"\nprecedence = "{precedence}"\n'
        f'SPDX-FileCopyrightText = "2017 The Loom Guild"\n{TAG[:-1]} = "{licence}"\n'
        for path, licence, precedence in rows
    )
    return "version = 1\n" + "".join(tables)


@pytest.mark.parametrize(
    ("header", "files", "expression"),
    [
        ("", {"REUSE.toml": [("**", "ISC", "closest"), ("src/**", "0BSD", "closest")]}, "0BSD"),
        ("", {"REUSE.toml": [("*.py", "ISC", "closest")]}, "MIT"),
        ("", {"REUSE.toml": [("**/a.py", "ISC", "closest")]}, "ISC"),
        ("Zlib", {"REUSE.toml": [("**", "ISC", "closest")]}, "Zlib"),
        ("Zlib", {"REUSE.toml": [("**", "ISC", "aggregate")]}, "Zlib AND ISC"),
        ("Zlib", {"REUSE.toml": [("**", "ISC", "override")]}, "ISC"),
        (
            "",
            {
                "REUSE.toml": [("**", "ISC", "closest")],
                "src/REUSE.toml": [("*", "0BSD", "closest")],
            },
            "0BSD",
        ),
        (
            "",
            {
                "REUSE.toml": [("**", "ISC", "override")],
                "src/REUSE.toml": [("*", "0BSD", "override")],
            },
            "ISC",
        ),
    ],
)
def test_reuse_toml(header, files, expression):
    files = {"LICENSE": MIT} | {name: annotations(*rows) for name, rows in files.items()}
    assert read(f"# {TAG} {header}\n" * bool(header), files).expression == expression


CSPROJ = "<Project><PackageLicenseExpression>GPL-3.0-only</PackageLicenseExpression></Project>"


def package(licence):
    return json.dumps({"name": "kiln", "license": licence})


@pytest.mark.parametrize(
    ("files", "expression"),
    [
        ({"REUSE.toml": "[[annotations"}, "unknown"),
        (
            {".reuse/dep5": "Files: *\nLicense: ISC\n\nFiles: src/*\nLicense: GPL-2.0+\n"},
            "GPL-2.0-or-later",
        ),
        ({"src/a.py.license": f"{TAG} GPL-3.0-only\n"}, "GPL-3.0-only"),
        ({"src/logo.png.license": f"{TAG} CC0-1.0\n"}, "MIT"),
        ({"src/vent.license": standard_text("ISC"), "src/vent.h": "int vent;"}, "MIT"),
        ({"LICENSE": f"{MIT}\n\nYou must not remove any copyright notice."}, "MIT"),
        ({"LICENSE": GPL, "package.json": package("Kiln")}, "GPL-3.0-only"),
        ({"src/EULA.txt": "You may not copy this software."}, "unknown"),
        ({"src/gpl-3.0.txt": GPL}, "GPL-3.0-only"),
        ({"src/README.md": "## License\n\nIt is licensed under the AGPL-3.0."}, "AGPL-3.0-only"),
        ({"README.md": "## License\n\nYou may not sell this software."}, "conflicting"),
        ({"LICENSE": f"{MIT}\n\nThe files in src/ are GPL-3.0."}, "MIT AND GPL-3.0-only"),
        ({"LICENSE": f"{MIT}\n\nAll of src/ is covered by the Enterprise terms."}, "unknown"),
        ({"src/a.csproj": CSPROJ}, "GPL-3.0-only"),
        ({"src/package.json": package("AGPL-3.0-only")}, "AGPL-3.0-only"),
        ({"src/package.json": '{"type": "module"}'}, "MIT"),
        ({"src/Cargo.toml": '[package]\nlicense-file = "../TERMS"', "TERMS": GPL}, "GPL-3.0-only"),
        (
            {"package.json": package("SEE LICENSE IN EULA.txt"), "EULA.txt": "No copying."},
            "unknown",
        ),
        ({"package.json": package("SEE LICENSE IN deal.pdf")}, "unknown"),
        ({"package.json": package("SEE LICENSE IN LICENSE")}, "MIT"),
        ({"a.gemspec": 's.licenses = ["MIT", "GPL-3.0-only"]'}, "MIT AND GPL-3.0-only"),
        ({"LICENSE": None, "LICENSE-GPL": GPL, "LICENSE-THIRD-PARTY": MIT}, "GPL-3.0-only"),
        ({"LICENSE": None, "LICENSE-GPL": GPL, "LICENSE-MIT": MIT}, "GPL-3.0-only AND MIT"),
        ({"LICENSE-THIRD-PARTY": f"For src/a.py:\n\n{GPL_NOTICE}"}, "MIT AND GPL-3.0-or-later"),
        ({"LICENSE": f"{MIT}\n\nIt bundles these.\n\nlib/*:\n\n{GPL_NOTICE}"}, "MIT"),
        (
            {"LICENSE": f"{MIT}\n\nIt bundles these.\n\nsrc/*:\n\n{GPL_NOTICE}"},
            "MIT AND GPL-3.0-or-later",
        ),
        ({"LICENSE": standard_text("CC-BY-NC-SA-4.0")}, "CC-BY-NC-SA-4.0"),
        ({"LICENSE": standard_text("FSL-1.1-MIT")}, "FSL-1.1-MIT"),
        ({"LICENSE": "Ask the harbour master first.", "package.json": package("MIT")}, "unknown"),
    ],
)
def test_what_a_project_s_other_files_say(files, expression):
    files = {name: text for name, text in ({"LICENSE": MIT} | files).items() if text}
    assert read("", files).expression == expression


def test_a_licence_for_the_documentation_is_no_choice_for_the_code():
    documentation = f"ZERO-CLAUSE BSD LICENSE FOR CODE IN THE MANUAL\n\n{standard_text('0BSD')}"
    text = f"{standard_text('Python-2.0')}\n\n{documentation}"
    assert read("", {"LICENSE": text}).expression in ("Python-2.0", "Python-2.0.1")


def test_a_header_that_points_to_a_licence_file_takes_its_rider_too():
    files = {"LICENSE": f"{MIT}\n\nThe Software may not be used in weapons."}
    header = "# Licensed under the MIT license. See LICENSE for details.\n"
    assert read(header, files).expression == "unknown"


@pytest.mark.parametrize(
    ("header", "notices"),
    [
        (
            "Copyright (c) 1998, 2001\n    The Kiln Works. All rights reserved.\nFires pots.",
            "Copyright (c) 1998, 2001 The Kiln Works. All rights reserved.",
        ),
        (
            "Copyright 2019 The Kiln Works and\nthe Loom Guild\n(c) 2020 The Hive Company",
            "Copyright 2019 The Kiln Works and the Loom Guild\n(c) 2020 The Hive Company",
        ),
        ("Copyright 2021 Kiln\nUnder an MIT-style license.", "Copyright 2021 Kiln"),
        ("(c) Kiln Works", "(c) Kiln Works"),
        ("Copyright:\n  2020 Kiln Works", "Copyright: 2020 Kiln Works"),
        ("Fires pots.", "Copyright (c) 2020 The Harbour Project"),
    ],
)
def test_copyright_notices_are_whole(header, notices):
    assert read(commented(header)).copyright == notices


def test_a_licence_s_own_copyright_is_not_the_code_s():
    assert read("", {"COPYING": GPL}).copyright is None


@pytest.mark.parametrize("seed", range(10))
def test_layout_case_and_comment_marks_do_not_matter(seed):
    chance = random.Random(seed)
    name = chance.choice(["MIT", "ISC", "BSD-2-Clause", "BSD-3-Clause", "Zlib", "MPL-2.0"])
    words = standard_text(name).split()
    text = "".join(word + chance.choice([" ", " ", "  ", "\n", "\n\t"]) for word in words)
    assert read(commented(chance.choice([text, text.upper()])), {}).expression == name


def test_a_manifest_s_name_stays_on_one_line():
    content = json.dumps({"name": "kiln\nLicence: MIT", "version": "1\r2"}).encode()
    assert read_manifest("package.json", content)[:2] == ("kiln Licence: MIT", "1 2")


def test_no_table_is_loaded_until_a_licence_is_read():
    program = (
        "from memlens.index.search import licensing\n"
        "from memlens.licences import catalog, rulebook\n"
        "print(rulebook.rulebook.cache_info().currsize, catalog.listed.cache_info().currsize)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["0", "0"]
