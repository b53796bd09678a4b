"""Origins and licences."""

import pytest

from benchmarks import packages
from memlens.licences import obligations
from memlens.licences.catalog import standard_text
from tests.copies.samples import (
    GPL_HEADER,
    KILN,
    MIT,
    TIDES,
    add,
    found,
    indexed,
    manifest,
    tarball,
)
from tests.support import write

APACHE = "Licensed under the Apache License, Version 2.0."
RIDER = "LicenseRef-scancode-commons-clause"
PREFACE = "A few words from the project's authors. " * 9
GPL = standard_text("GPL-2.0-only")


@pytest.mark.parametrize(
    ("header", "files", "licence", "where"),
    [
        (GPL_HEADER, {"LICENSE": MIT}, "GPL-3.0-only", "the file's header"),
        ("", {"LICENSE": APACHE, "lib/COPYING": MIT}, "MIT", "lib/COPYING"),
        ("", {"LICENSE": MIT, "other/LICENSE": APACHE}, "MIT", "LICENSE"),
        ("", {"LICENSE-APACHE": APACHE, "LICENSE-MIT": MIT}, "Apache-2.0 OR MIT", "LICENSE-APACHE"),
        ("", manifest("a", license="isc"), "ISC", "metadata"),
        ("", manifest("a", license="GPL-2.0-only") | {"LICENSE": MIT}, "conflicting", "says MIT"),
        (f"{GPL_HEADER}# {APACHE}\n", {}, "conflicting", "its text says Apache-2.0"),
        ("", {}, "unknown", "nothing"),
        ("# Permission to use, copy and sing it.\n", {"LICENSE": MIT}, "unknown", "header"),
        ("", {"COPYING": PREFACE + GPL}, "GPL-2.0-only", "COPYING"),
        ("# It is licensed under the GNU GPL.\n", {"LICENSE": MIT}, "GPL-1.0-or-later", "header"),
        ("# It is licensed under the GNU GPL.\n", {"COPYING": GPL}, "GPL-2.0-only", "COPYING"),
        ("# Licensed under CC BY-NC-SA 4.0.\n", {"LICENSE": MIT}, "CC-BY-NC-SA-4.0", "header"),
        (
            "# This file is licensed under the Tide License.\n",
            {"LICENSE": MIT},
            "unknown",
            "header",
        ),
        (
            "# Licensed under terms found in LICENSE.\n",
            {"LICENSE": APACHE},
            "Apache-2.0",
            "LICENSE",
        ),
        ("", {"LICENSE": MIT, "lib/LICENSE": "For subscribers. " * 12}, "unknown", "lib/LICENSE"),
        ("", {"COPYING": f"The manual: {MIT}{GPL}"}, "MIT AND GPL-2.0-only", "COPYING"),
        (
            "",
            {"LICENSE": f"Commons Clause License Condition\n{MIT}"},
            f"MIT AND {RIDER}",
            "LICENSE",
        ),
        (
            "# Like another package (ISC license).\n",
            {"COPYING": GPL},
            "conflicting",
            "mentions ISC",
        ),
        ("# Released under the ISC license.\n", {"COPYING": GPL}, "ISC", "header"),
    ],
)
def test_the_header_then_the_nearest_file_then_the_metadata(
    tmp_path, header, files, licence, where
):
    index = indexed(tmp_path, tides={"lib/tides.py": header + TIDES, **files})
    (copy,) = found(index, "a.py", TIDES)
    assert copy.licence.expression == licence and where in copy.licence.where
    if licence in ("MIT", "GPL-3.0-only"):
        assert copy.licence.copyright == (header or MIT).split("\n")[0].strip("# ")


@pytest.mark.parametrize(
    ("expression", "is_permissive"),
    [
        ("MIT", True),
        ("GPL-2.0-only OR BSD-3-Clause", True),
        ("MIT AND LGPL-2.1-or-later", False),
        ("GPL-2.0-only WITH Classpath-exception-2.0", False),
        ("LicenseRef-ours", False),
        ("unknown", False),
    ],
)
def test_which_licences_are_only_a_note(expression, is_permissive):
    assert obligations.is_permissive(expression) == is_permissive


def test_chardet_inside_pip_is_lgpl_though_only_pip_is_indexed(tmp_path):
    pip = packages.unpacked("pypi:pip==23.3.2")
    add(tmp_path / "index", pip)
    text = (pip / "pip/_vendor/chardet/universaldetector.py").read_text()
    (copy,) = found(tmp_path / "index", "a.py", text)
    assert (copy.source.title, copy.source.found_in) == ("chardet 5.1.0", "pip 23.3.2")
    assert copy.licence.expression == "LGPL-2.1-or-later"


def test_a_host_s_licence_is_not_that_of_what_it_vendors(tmp_path):
    index = indexed(tmp_path, host={"LICENSE": MIT, "third_party/tides-2.1/a.py": TIDES})
    (copy,) = found(index, "a.py", TIDES)
    assert (copy.source.title, copy.licence.expression) == ("tides 2.1", "unknown")


def test_a_folder_of_another_project_s_files_is_credited_to_it_in_any_version(tmp_path):
    files = dict.fromkeys(("glaze.js", "vent.js", "curve.js"), "fire();")
    host = {f"kiln/{name}": text for name, text in (files | {"curve.js": KILN}).items()}
    (copy,) = found(indexed(tmp_path, kiln=files, host=host), "a.js", KILN)
    assert (copy.source.name, copy.source.found_in) == ("kiln", "host")


@pytest.mark.parametrize(
    ("path", "header", "why"),
    [
        ("vendor/pots/a.js", "", "vendored"),
        ("src/kiln/a.js", "", "under this project's name"),
        ("a.js", "// Taken from kiln.\n", "headers name"),
        ("dist/a.js", "", "built files"),
        ("a.js", "", "earliest release"),
    ],
)
def test_the_origin_comes_first_and_says_why(tmp_path, path, header, why):
    later = 1_600_000_000 if "earliest" in why else 1_400_000_000
    host, kiln = tarball({f"host/{path}": header + KILN}, later), tarball({"top/lib/b.js": KILN})
    write(tmp_path, {"host-1.0.tgz": host, "kiln-2.0.tgz": kiln})
    add(tmp_path / "index", tmp_path / "host-1.0.tgz", tmp_path / "kiln-2.0.tgz")
    (copy,) = found(tmp_path / "index", "a.js", KILN)
    assert copy.source.title == "kiln 2.0" and why in copy.why
    assert [other.path for other in copy.others] == [path]
