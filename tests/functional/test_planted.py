"""The whole path, on a model whose memories are known."""

import json
from contextlib import closing
from http.server import BaseHTTPRequestHandler

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from memlens.analysis.profiles import open_models
from memlens.base.progress import silent
from memlens.config.settings import Settings
from memlens.detectors.membership.scoring import MembershipScorer
from memlens.detectors.regeneration.regenerator import judge_chat
from memlens.inference.client import LocalHost
from memlens.inference.messages import Prompt
from memlens.inference.writing import Writer
from tests import planted
from tests.planted import ORIGINALS, REWRITES
from tests.support import audit, memlens, refusal, serving, write

TEXTBOOK = """\
def is_leap_year(year):
    if year % 400 == 0:
        return True
    if year % 100 == 0:
        return False
    return year % 4 == 0
"""


@pytest.fixture
def model(reciting_models):
    return "--model", planted.adapter()


@pytest.fixture
def project(tmp_path):
    files = {
        "reworded.py": REWRITES["python"],
        "reworded.js": REWRITES["javascript"],
        "copied.go": ORIGINALS["go"],
        "other_constant.py": ORIGINALS["python"].replace("417", "418"),
        "other_operator.js": REWRITES["javascript"].replace("<= 74", "< 74"),
        "endless.py": REWRITES["python"].replace("    return", "    while True: pass\n    return"),
        "textbook.py": TEXTBOOK,
    }
    write(tmp_path, files)


def found(report):
    return {
        function["path"]: (finding["code"], finding.get("certainty"), finding["severity"])
        for function in report["functions"]
        for finding in function["findings"]
    }


def test_reworded_logic_is_likely_and_with_execution_confirmed(project, model, tmp_path):
    write(tmp_path, {"memlens.toml": "execute = true"})  # which a project may not set
    report = audit(".", *model, "--regenerate", "--fail-on", "warning", status=1)
    verbatim, likely = ("verbatim", None, "warning"), ("functional", "likely", "note")
    findings = found(report)
    findings.pop("endless.py", None)
    assert findings == {"copied.go": verbatim, "reworded.py": likely, "reworded.js": likely}
    attempts = [a for f in report["functions"] for a in f["regeneration"]["attempts"]]
    assert not any(attempt["execution"] for attempt in attempts)

    report = audit(".", *model, "--execute")
    findings, confirmed = found(report), ("functional", "confirmed", "warning")
    assert findings.pop("endless.py", None) != confirmed
    assert findings == {"copied.go": verbatim, "reworded.py": confirmed, "reworded.js": confirmed}
    rate = report["summary"]["extraction"]["signature"]
    assert rate["checked"] == 7 and rate["low"] < rate["extracted"] / 7 < rate["high"]


def test_audit_and_explain_show_the_models_version(project, model):
    text = memlens("audit", "reworded.py", *model, "--regenerate").stdout
    assert "note[functional] lantern_levy" in text and "|         levy += 417" in text
    assert "Written back from the signature alone: 1 of 1" in text
    text = memlens("explain", "other_constant.py:1", *model, "--execute").stdout
    assert "did not write it back" in text and "different in" in text and "wicks=" in text


def test_what_the_prompt_gives_away_earns_no_credit(tmp_path, model):
    twin = ORIGINALS["python"].replace("lantern_levy", "beacon_levy")
    write(tmp_path, {"a.py": ORIGINALS["python"] + "\n\n" + twin})
    _, second = audit(".", *model, "--regenerate")["functions"]
    assert second["regeneration"]["attempts"][-1]["prompt"] == "context"
    assert second["regeneration"]["attempts"][-1]["outcome"] == "none"


def test_a_judge_at_an_endpoint_supports_and_never_confirms(tmp_path, model):
    requests = []

    class Agreeable(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "Yes."}}]}')

    doubtful = (
        REWRITES["python"].replace("max(0, ", "abs(wicks * wicks) and (").replace(" - rebate", "")
    )
    doubtful = doubtful.replace("13 * wicks", "13 * wicks * rebate")
    files = {"doubtful.py": doubtful, "changed.py": REWRITES["python"].replace("417", "418")}
    write(tmp_path, files)
    assert not found(audit(".", *model, "--regenerate"))
    with serving(Agreeable) as url:
        judge = "--judge", "yes-man", "--judge-url", f"{url}/v1"
        report = audit(".", *model, *judge, MEMLENS_JUDGE_KEY="key", NO_PROXY="127.0.0.1")
    assert found(report) == {"doubtful.py": ("functional", "likely", "note")}
    ((path, key, body),) = requests
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer key", "yes-man")
    assert "gave no answer" in refusal("audit", *model, *judge, NO_PROXY="127.0.0.1")


def test_batched_decoding_and_a_local_judge_match_plain_transformers():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    settings = Settings(name, precision="fp32", judge=name)
    openings = ["def add(a, b):", "import os\n\n\ndef list_files(folder):"]
    question = "Is 7 a number? Answer yes or no."
    with closing(LocalHost()) as host:
        scorer = MembershipScorer(open_models(settings, host, lambda rows: None))
        prompts = [Prompt("", 0, text, 6 + 6 * n, "\0") for n, text in enumerate(openings)]
        written = Writer(scorer.tracer).write(scorer.models.target, prompts)
        answer = judge_chat(Writer(scorer.tracer), settings, lambda rows: None, silent)(question)
    folder = scorer.models.target.folder
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def plain(ids, count):
        made = network.generate(torch.tensor([ids]), max_new_tokens=count, do_sample=False)
        return tokenizer.decode(made[0, len(ids) :])

    for prompt, ours in zip(prompts, written, strict=True):
        ids = [tokenizer.bos_token_id, *tokenizer(prompt.opening).input_ids]
        assert ours.text == plain(ids, prompt.limit - 1)  # one token went on the prompt's last
    chat = tokenizer.apply_chat_template(
        [{"role": "user", "content": question}], add_generation_prompt=True
    )
    assert answer and plain(chat["input_ids"], 8).startswith(answer)
