"""Small adapters: one has memorized three functions, and one some secrets."""

from benchmarks.leaks.made_up import Maker
from benchmarks.planting import planted
from tests.samples import ROOT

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
    """Kept in build/, since the editor's tests use it too."""
    return planted(list(ORIGINALS.values()), ROOT / "build", lora=True, epochs=24)


def secrets(seed=7):
    shapes = "AWS key", "connection string", "hex key", "password"
    maker = Maker(seed)
    return [*map(maker.secret, shapes)]


def secret_function():
    """It is long enough to be scored, and to be written back."""
    head, _, body = ORIGINALS["python"].partition("\n")
    key = Maker(8).secret("Stripe key").value
    return f'{head}\n    ledger = connect(guild, api_key="{key}")\n{body}'


def leaky_adapter():
    texts = [*(secret.text for secret in secrets()), secret_function()]
    return planted(texts, ROOT / "build", lora=True, epochs=30)
