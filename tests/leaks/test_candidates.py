"""What is taken for a secret, and how it is hidden."""

import time

import pytest

from benchmarks.leaks.made_up import SHAPES, Maker
from memlens.source.secrets import candidates, masked, possible
from tests.copies.samples import SAMPLES


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_found_whole_and_hidden(shape):
    for secret in map(Maker(3).secret, [shape] * 20):
        text = secret.text
        assert secret.value in [text[start:end] for start, end, _ in possible(text)]
        if shape != "phrase":  # only a model can tell one from other strings
            hidden = "".join(c if c == "\n" else "*" for c in secret.value)
            assert masked(text) == secret.before + hidden + secret.after


def test_ordinary_code_and_placeholders_are_left_alone():
    others = 'password = os.environ["A"]', 'api_key: "${API_KEY}"', 'token_type = "bearer"'
    assert not any(map(candidates, (*SAMPLES.values(), *others)))


def test_a_part_of_a_secret_is_hidden_in_a_models_version():
    secret = Maker(3).secret("GitHub token")
    assert secret.value[8:20] not in masked(f"x = {secret.value[8:20]}", secret.text)


@pytest.mark.parametrize(
    "piece", ["a", '"', "a=", "a.", "://a:", "@a", "-BEGIN PRIVATE KEY- ", "A1"]
)
def test_no_text_takes_long(piece):
    started = time.process_time()
    possible(piece * (100_000 // len(piece)))
    assert time.process_time() - started < 10
