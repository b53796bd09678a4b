"""Ignore comments among JSX's children, where `//` would be shown as text."""

import pytest

from memlens.syntax.commenting import above
from memlens.syntax.outline import Outliner
from tests.copies.samples import GPL_HEADER, indexed
from tests.support import audit, commit, memlens, write

RACK = """\
      <table className="kiln-rack" summary="Shelves by cone">
        {shelves.filter((shelf) => shelf.pots.length > glaze.spacing).map((shelf) => (
          <tr key={shelf.label} title={`${shelf.draught} of draught`}>
            <td colSpan={3}>{Math.min(shelf.ramp / 40, shelf.draught).toFixed(2)}</td>
            <td onClick={() => vent.open(shelf.label, shelf.thermalMass * 0.35)}>Open the vent</td>
            <td>{shelf.cone > 6 ? "Soak for 35 minutes" : "Soak for 12 minutes"}</td>
            <td aria-label="cooling time">{shelf.soak * vent.flue + 140} minutes to cool</td>
          </tr>
        ))}
      </table>
"""
SOURCE = {"rack.jsx": f"{GPL_HEADER.replace('#', '//')}export const rack = (\n{RACK});\n"}
HEAD = "export function Studio({ owner }) {\n  return (\n    <main>\n      <h1>{owner}</h1>\n"


def studio(comment=""):
    """A component whose fifth line starts a copy."""
    return f"{HEAD}{comment}{RACK}      <Footer year={{2031}} />\n    </main>\n  );\n}}\n"


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    return "--model=none", f"--index={indexed(tmp_path_factory.mktemp('home'), racks=SOURCE)}"


@pytest.mark.parametrize("name", ["a.jsx", "a.tsx"])
def test_the_command_line_honours_a_comment_in_braces(tmp_path, flags, name):
    comments = {
        "prettier": "{/* memlens: ignore[copied] Bought */}",
        "spaced": "{ /* memlens: ignore[copied] Bought */ }",
        "wrapped": "{/* memlens: ignore[copied] Bought\n  in 2030 */}",
        "no-reason": "{/* memlens: ignore[copied] */}",
        "other-code": "{/* memlens: ignore[membership] Bought */}",
        "text": "{/* A note */} memlens: ignore[copied] Bought",
    }
    write(tmp_path, {f"{key}/{name}": studio(f"      {own}\n") for key, own in comments.items()})
    reasons = {f["path"].split("/")[0]: f.get("reason") for f in audit(*flags)["findings"]}
    settled = dict.fromkeys(("prettier", "spaced", "wrapped"), "Bought")
    assert reasons == dict.fromkeys(comments) | settled


def test_it_counts_as_an_acceptance_in_a_change(tmp_path, flags):
    commit(tmp_path, {"README": ""})
    write(tmp_path, {"a.jsx": studio("      {/* memlens: ignore[copied] Bought */}\n")})
    gate = "audit", *flags, "--diff=HEAD", "--fail-on=warning"
    memlens(*gate)
    printed = memlens(*gate, "--no-self-approval", status=1)
    assert "a comment accepts copied" in printed.stdout + printed.stderr


def test_a_comment_takes_the_form_of_its_place_and_never_splits_text():
    lines = [
        "const a = (",
        "  <p",
        '    id="a">',
        "    one",
        "    &amp; two",
        "    <b />",
        "  </p>",
        ");",
    ]
    outline = Outliner("a.jsx").outline("\n".join(lines))
    found = [above(outline, line, ["x"]) for line in range(2, 8)]
    braced = "{/* x */}"
    assert [own and own.text.strip() for own in found] == [
        "// x",
        "// x",
        braced,
        None,
        braced,
        braced,
    ]
    assert above(outline, 5, ["x"], reach=1) == found[2]
