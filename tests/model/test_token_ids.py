import json

from tokenizers import Tokenizer

from memlens.detectors.membership.store import SHIPPED, user_path
from memlens.inference.engine.tokens import Vocabulary
from tests.samples import FRESH_PYTHON
from tests.support import audit, write

# The split of this indentation depends on a step that transformers drops from SmolLM2's tokenizer.
TABLE = FRESH_PYTHON.replace(
    "    deck =", "    fares = [\n        12,\n        345,\n    ]\n    deck ="
)


def test_each_model_gets_its_own_token_ids(default_models):
    for model in default_models.all:
        own = Tokenizer.from_file(str(model.folder / "tokenizer.json"))
        assert Vocabulary(str(model.folder)).encode(TABLE).ids[1:] == own.encode(TABLE).ids


def test_a_calibration_that_was_made_with_rebuilt_ids_keeps_them(tmp_path, default_models):
    write(tmp_path, {"with.py": TABLE, "without.py": FRESH_PYTHON})
    stored = json.loads((SHIPPED / "pythia-410m.json").read_text())
    assert stored.pop("token_ids") == "own"
    now = [function["score"] for function in audit("--full-scores")["functions"]]
    path = user_path(default_models.identities)
    write(path.parent, {path.name: json.dumps(stored)})
    then = [function["score"] for function in audit("--full-scores")["functions"]]
    assert then[0] != now[0] and abs(then[1] - now[1]) < 0.05
