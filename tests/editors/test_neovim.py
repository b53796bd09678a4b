import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.samples import ROOT
from tests.support import write

NEOVIM = ROOT / ".tools/editors/bin/nvim"


@pytest.mark.skipif(not NEOVIM.exists() and not os.environ.get("CI"), reason="no Neovim")
def test_the_documented_setup_gets_columns_right_after_an_emoji(tmp_path, memorized):
    (setup,) = re.findall(r"```lua\n(.*?)```", (ROOT / "docs/editors.md").read_text(), re.DOTALL)
    text = "/* é😋 */" + memorized["_.reduce"]
    write(tmp_path, {"init.lua": setup, "app.js": text})
    script, column = Path(__file__).with_name("neovim.lua"), text.encode().index(b"iterator")
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    output = subprocess.check_output(
        [NEOVIM, "--headless", "--clean", "-l", script, "init.lua", "app.js", str(column)],
        env=os.environ | environment | {"XDG_STATE_HOME": str(tmp_path)},
    )
    seen = json.loads(output)
    assert (seen["marked"], seen["hovered"]) == (["_.reduce"], " iterator")
    assert '`" iterator"`' in seen["hover"]
