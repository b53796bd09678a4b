"""A model adds its evidence only if another program has it loaded."""

import time
from contextlib import closing

import pytest

from memlens.agents.hooks import leads
from memlens.agents.mcp import judging
from memlens.base.errors import MemlensError
from memlens.base.storage import data_dir
from memlens.inference.client import LocalHost
from memlens.inference.messages import ModelSpec, Request, Score
from tests.agents.conftest import Agent
from tests.agents.test_mcp import call


def searched():
    """Wait until the hook's searches have ended."""
    deadline = time.monotonic() + 300
    while any(data_dir().glob("sessions/*/*.request")):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_its_lead_comes_with_a_later_event_and_holds_nobody(agent, default_models, memorized):
    assert agent.write("fold.js", memorized["_.reduce"]) == ""
    searched()
    told = agent.shell()
    assert "fold.js:1" in told
    assert "may have been memorized" in told
    assert agent.shell() == ""
    reasons, to_person = agent.refuse()
    assert not reasons
    assert "fold.js:1" in to_person


async def test_the_tools_give_it_too(repository, default_models, memorized, monkeypatch):
    monkeypatch.setattr(judging, "_MODEL_SECONDS", 300)
    report = await call(repository, "check_code", code=memorized["_.reduce"], filename="fold.js")
    assert [finding["code"] for finding in report["findings"]] == ["membership"]


def test_no_host_is_started(
    repository, default_models, memorized, own_host, empty_cache, monkeypatch
):
    monkeypatch.setattr(leads.loaded_models, "may_be_loaded", lambda: True)  # as after a crash
    agent = Agent(repository)
    agent.prompt()
    agent.write("fold.js", memorized["_.reduce"])
    searched()
    assert agent.stop() == {}
    assert not any(own_host.glob("*/*"))


def test_nor_is_a_model_loaded(model_folder):
    request = Request(Score(["x = 1"]), "cpu", ModelSpec(str(model_folder)))
    with closing(LocalHost(is_guest=True)) as host, pytest.raises(MemlensError, match="not loaded"):
        host.ask(request)
