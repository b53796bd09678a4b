"""Write the demo's input: one of underscore's functions under other names. Print its path."""

from pathlib import Path
from textwrap import dedent

from benchmarks.packages import underscore
from memlens.base.storage import write_atomically
from memlens.syntax.outline import read_outlines
from memlens.syntax.renaming import renamed
from memlens.syntax.scopes import local_variables
from memlens.syntax.snippets import Snippet

SOURCE = "pkg:npm/underscore@1.3.1"
_NAMES = {"obj": "items", "iterator": "measure", "result": "best", "computed": "size"}
_OTHER_NAMES = {"context": "owner", "value": "entry", "index": "place", "list": "every"}


def renamed_function(*, wholly: bool = False) -> str:
    """Rename four of its locals, which a model sees through as it is, or all of them."""
    names = _NAMES | _OTHER_NAMES if wholly else _NAMES
    (function,) = (f for f in read_outlines(underscore())[0].functions if f.name == "_.max")
    text = dedent(function.text)
    return renamed(text, local_variables(Snippet(function.language, text)), names) + ";\n"


if __name__ == "__main__":
    write_atomically(path := Path("build/demo/pasted.js"), renamed_function().encode())
    print(path)
