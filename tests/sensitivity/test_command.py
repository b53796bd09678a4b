import json
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from memlens.base.progress import silent
from memlens.config.settings import Settings
from memlens.inference import prose
from memlens.inference.client import LocalHost
from memlens.inference.messages import Prompt
from memlens.inference.tracer import Tracer
from memlens.inference.writing import Writer
from memlens.models.resolve import ModelSet, resolve_model
from memlens.studies.sensitivity.comparison import compare
from tests import planted
from tests.lsp.conftest import traced
from tests.support import memlens, write

UNSEEN = [
    "def ferry_fee(axles, tide):\n    fee = axles * 17\n    if tide > 4:\n        fee += 90\n"
    "    return fee\n",
    "function kilnSoak(cones) {\n  let minutes = 12;\n  for (const c of cones) minutes += c;\n"
    "  return minutes;\n}\n",
]


def continuations(functions):
    split = (function.partition("\n") for function in functions)
    rows = ({"prompt": f"{first}\n", "reference": rest} for first, _, rest in split)
    return "\n".join(map(json.dumps, rows))


@pytest.fixture(scope="module")
def host():
    with closing(LocalHost()) as running:
        yield running


def loaded(host, name):
    model = resolve_model(name, lambda rows: None, silent)
    settings = Settings(device="cpu", precision="fp32")  # bf16 rounds differently in each batch
    return Tracer(ModelSet(model, ()), host, settings, cache=False), model


def test_a_model_that_recites_loses_more_and_a_second_run_resumes(reciting_models):
    files = {"seen": continuations(planted.ORIGINALS.values()), "unseen": continuations(UNSEEN)}
    write(Path(), files)
    command = "sensitivity", "seen", "unseen", "--model", planted.adapter(), "--sample=1"
    report = json.loads(memlens(*command, "--format=json", "--plot=levels.png").stdout)
    seen, unseen = ([item for item in report["items"] if item["data"] == name] for name in files)
    assert [item["id"] for item in seen] == [1, 2, 3]
    assert min(item["advantage"] for item in seen) > 0
    (sampled,) = (item for item in seen if item["sensitivity"] is not None)
    assert sampled["performance"][0] > 0.9 and sampled["scored_by"] == "text"
    assert max(item["log_probs"][0] for item in unseen) < min(item["log_probs"][0] for item in seen)
    assert Path("levels.png").read_bytes().startswith(b"\x89PNG")

    traces, again = traced(), memlens(*command)
    assert "Mann-Whitney U" in again.stdout and "Loading" not in again.stderr and traced() == traces


def test_supplied_paraphrases_are_ordered_by_an_embedder(tiny_models):
    prompt = "Write a function that returns the 2 largest items of a list."
    near, far = prompt.replace("returns", "gives"), "Pick out the top 2, given some values."
    row = {"prompt": prompt, "reference": "def top(items):\n    return sorted(items)[-2:]"}
    orders = [[far, near, "Find the largest items."], [near], [far]]
    write(Path(), {"d": "\n".join(json.dumps(row | {"paraphrases": given}) for given in orders)})
    result = memlens("sensitivity", "d", "--model=pythia-70m", "--sample=0", "--format=json")
    both, only_near, only_far = json.loads(result.stdout)["items"]
    assert both["log_probs"][1::4] == [only_near["log_probs"][1], only_far["log_probs"][1]]
    assert both["notes"][0] == 'Paraphrases dropped for losing "2": 1.' and not both["performance"]


def test_an_encoder_decoder_rewords_by_its_seed(host):
    text, models = "Write a function to sort a list.", loaded(host, "google/flan-t5-small")
    first, same, other = (prose.reword(*models, text, 30, seed) for seed in (0, 0, 1))
    assert first == same != other and len(set(first)) > 1 and any("list" in one for one in first)


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(host):
    tracer, model = loaded(host, "pythia-70m")
    prompts = [
        Prompt("", 0, opening, 8, "(?!)", temperature=1, seed=seed)
        for opening in ("def area(", "for (let index = 0;")
        for seed in range(3)
    ]
    together = Writer(tracer).write(model, prompts)
    assert together == [Writer(tracer).write(model, [prompt])[0] for prompt in prompts]
    assert len({written.text for written in together}) > 4


def test_comparisons_are_corrected_and_have_an_effect_size():
    def series(model, data, advantages):
        values = {"advantage": advantages, "sensitivity": [0] * 5}
        return SimpleNamespace(title=model + data, model=model, data=data, values=values.get)

    low, high = [1, 2, 3, 4, 5], [6, 7, 8, 9, 10]
    apart, tied, *rest = compare(
        [series("m", "a", high), series("m", "b", low), series("n", "b", low)]
    )
    assert (apart.u, apart.effect_size, apart.auroc) == (25, 1, 1) and len(rest) == 2
    assert apart.p_adjusted == pytest.approx(4 * 2 / 252) and apart.is_significant
    assert (tied.p_adjusted, tied.effect_size) == (1, 0)
