"""Settings, the commands about the installation, and what goes wrong on a first start."""

import os
from http.server import BaseHTTPRequestHandler
from importlib.metadata import version
from pathlib import Path

import pytest

from memlens.base.errors import MemlensError
from memlens.config.settings import Settings, load_settings
from tests.samples import FRESH_PYTHON, TINY
from tests.support import memlens, refusal, serving, write


def test_flags_then_the_project_then_the_user(tmp_path):
    write(Path(os.environ["MEMLENS_CONFIG_DIR"]), {"memlens.toml": 'fpr = 0.2\ndevice = "cpu"'})
    write(tmp_path, {"pyproject.toml": '[tool.memlens]\nfpr = 0.1\nmodel = "./ours"', "src/a": ""})
    expected = Settings(str(tmp_path / "ours"), (), "cpu", "fp32", 0.1)
    assert load_settings(tmp_path / "src", {"precision": "fp32", "fpr": None}, "flags") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [("fp = 0.1", "Did you mean `fpr`"), ('fpr = "low"', "must be a number"), ("fpr =", "TOML")],
)
def test_a_bad_setting_is_named(tmp_path, content, message):
    write(tmp_path, {"memlens.toml": content})
    with pytest.raises(MemlensError, match=message):
        load_settings(tmp_path, {}, "flags")


def test_models_states_detection_for_every_language_and_lists_the_users_own():
    write(Path(os.environ["MEMLENS_CONFIG_DIR"]), {"models.toml": '[models.ours]\nid = "a/b"'})
    text = memlens("models").stdout
    assert all(
        word in text for word in ("starcoder2-3b", "\nours", "shipped", "Ruby", "C#", "weak")
    )


def test_doctor_tries_the_model(tiny_models):
    text = memlens("doctor", *TINY).stdout
    assert "tokens a second" in text and "memlens calibrate" in text


@pytest.mark.skipif("+cpu" not in version("torch"), reason="needs a torch without CUDA")
def test_a_card_that_torch_cannot_use_gets_one_message(tmp_path, own_host, random_models):
    write(tmp_path, {"bin/nvidia-smi": "", "a.py": FRESH_PYTHON})
    (tmp_path / "bin/nvidia-smi").chmod(0o755)
    models = "--model", random_models["model"], "--reference", *random_models["reference"]
    card, cure = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}, "Install a CUDA build"
    assert memlens("audit", "a.py", "--no-cache", *models, **card).stderr.count(cure) == 1
    assert memlens("doctor", *models, **card).stdout.count(cure) == 1


def test_clearing_the_cache_spares_what_is_not_ours(empty_cache):
    write(empty_cache, {"traces/ab/c": "x" * 200_000, "thesis.txt": "x"})
    assert "0.2 MB deleted" in memlens("cache", "--clear").stdout
    assert [path.name for path in empty_cache.iterdir()] == ["thesis.txt"]


def test_a_misspelt_or_partial_model(model_folder):
    assert "Did you mean pythia-410m?" in refusal("audit", "--model", "pythia-401m")
    (model_folder / "model.safetensors").write_bytes(b"cut short")
    write(model_folder.parent, {"a.py": FRESH_PYTHON})
    assert "Cannot load" in refusal("audit", "a.py", "--model", "ours", *TINY[2:])
    (model_folder / "model.safetensors").rename(model_folder / "pytorch_model.bin")
    assert "pickle" in refusal("audit", "--model", "./ours", *TINY[2:])


def test_a_first_start_offline(tmp_path):
    nowhere = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    assert "Connect once" in refusal("audit", **nowhere)


@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [
        (403, "GatedRepo", "Accept its terms"),
        (404, "RepoNotFound", "Check the spelling"),
        (429, "", "limiting requests"),
    ],
)
def test_a_model_that_the_hub_refuses(status, code, advice, tiny_models):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with serving(Hub) as url:
        local = {"HF_ENDPOINT": url, "NO_PROXY": "127.0.0.1"}
        message = refusal("audit", "--model", "owner/model", *TINY[2:], **local)
    assert advice in message


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk(default_models):
    assert "Free some disk space" in refusal("audit", "--output", "/dev/full")
