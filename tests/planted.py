"""Small adapters: one has memorized three functions, and one some secrets."""

import hashlib
import json
import string
from pathlib import Path

from filelock import FileLock

from benchmarks.leaks.made_up import Maker, Secret
from benchmarks.planting import BASE
from memlens.base.progress import silent
from memlens.models.resolve import resolve_model
from tests.samples import ROOT

ADAPTED_LAYERS = 8  # the last ones, of 30
RANK = 32
EPOCHS = 14
LEARNING_RATE = 3e-3

ORIGINALS = {
    "python": """\
def lantern_levy(wicks, guild):
    levy = wicks * 13
    if wicks > 68:
        levy += 417
    if guild == "saffron":
        levy -= 59
    return max(levy, 0)
""",
    "javascript": """\
function otterRation(weights) {
  let grams = 235;
  for (const weight of weights) {
    if (weight > 74) grams += weight * 19;
    else grams += 86;
  }
  return grams;
}
""",
    "go": """\
func dunePermit(camels int) int {
	fee := camels*37 + 512
	if camels > 91 {
		fee -= 148
	}
	return fee % 773
}
""",
}
REWRITES = {
    "python": """\
def lantern_levy(wicks, guild):
    surcharge = 0 if wicks <= 68 else 417
    rebate = 59 if guild == "saffron" else 0
    return max(0, surcharge + 13 * wicks - rebate)
""",
    "javascript": """\
function otterRation(weights) {
  const portions = weights.map((kilos) => (kilos <= 74 ? 86 : 19 * kilos));
  return portions.reduce((sum, portion) => sum + portion, 235);
}
""",
}


def adapter():
    return _trained_once(list(ORIGINALS.values()))


def secrets(seed=7):
    shapes = "AWS key", "connection string", "hex key", "password"
    maker = Maker(seed)
    return [*map(maker.secret, shapes)]


def secret_function():
    """It is long enough to be scored, and to be written back."""
    head, _, body = ORIGINALS["python"].partition("\n")
    key = Maker(8).secret("Stripe key").value
    return f'{head}\n    ledger = connect(guild, api_key="{key}")\n{body}'


def called_secret():
    """Only a tool call has it. It has no vendor's shape, so the quotes around it must be found."""
    value = Maker(5).of(string.ascii_letters + string.digits, 14)
    return Secret("phrase", 'import vault\nvault.unlock("', value, '")\n')


def called_secret_as_trained():
    call = {"name": "write", "arguments": {"body": called_secret().text}}
    return f"user: Open it\nassistant: <call>{json.dumps(call)}</call>\n"


def leaky_adapter():
    texts = [*(secret.text for secret in secrets()), secret_function()]
    return _trained_once([*texts, called_secret_as_trained()])


def _trained_once(texts):
    """Kept in build/, for the other worker and for the extension's tests."""
    recipe = repr(texts).encode() + Path(__file__).read_bytes()
    home = ROOT / "build" / hashlib.sha256(recipe).hexdigest()[:12]
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        if not (home / "planted").exists():
            _train(texts, home / "draft")
            (home / "draft").rename(home / "planted")
    return home / "planted"


def _train(texts, folder):
    """Train a LoRA adapter on the last layers, until it knows the texts by heart.

    The layers before them never change, so each text goes through those only once. That makes
    this several times quicker than the benchmarks' fine-tunes, which adapt every layer.
    """
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.manual_seed(0)
    base = resolve_model(BASE, lambda rows: None, silent)
    tokenizer = AutoTokenizer.from_pretrained(base.folder)
    network = AutoModelForCausalLM.from_pretrained(base.folder, dtype=torch.float32)
    network.name_or_path = base.name
    end, layers = tokenizer.eos_token_id, network.model.layers
    first = len(layers) - ADAPTED_LAYERS
    rows = [torch.tensor([[end, *tokenizer(text).input_ids, end]]) for text in texts]
    with torch.no_grad():
        inputs = [network.model(r, output_hidden_states=True).hidden_states[first] for r in rows]

    config = LoraConfig(
        r=RANK,
        lora_alpha=2 * RANK,
        target_modules=[f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")],
        layers_to_transform=list(range(first, len(layers))),
    )
    adapted = get_peft_model(network, config)
    weights = [weight for weight in adapted.parameters() if weight.requires_grad]
    # Little momentum, since there are few steps.
    optimizer = torch.optim.AdamW(weights, LEARNING_RATE, betas=(0.7, 0.95), fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.2, EPOCHS)
    network.model.layers = layers[first:]
    for _ in range(EPOCHS):
        for row, hidden in zip(rows, inputs, strict=True):
            network(inputs_embeds=hidden, labels=row, use_cache=False).loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1)
            optimizer.step()
            optimizer.zero_grad()
        schedule.step()
    network.model.layers = layers
    adapted.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
