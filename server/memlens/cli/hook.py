"""`memlens hook`"""

import json
import logging
import sys
from pathlib import Path

import click

from memlens.agents.hooks import answering
from memlens.agents.hooks.adapters import ADAPTERS
from memlens.base.wording import visible

_agent_argument = click.argument("agent", type=click.Choice([*ADAPTERS]))
_user_option = click.option(
    "--user", is_flag=True, help="Use your own settings, for every project, and not this one's."
)


@click.group()
def hook() -> None:
    """Check what a coding agent writes, while it can still fix it.

    Run `memlens hook install AGENT` once. The agent then calls the command of its own name.
    """


@hook.command()
@_agent_argument
@_user_option
def install(agent: str, user: bool) -> None:
    """Add the hook to an agent's settings, and keep the rest of them."""
    from memlens.agents.hooks import installing
    from memlens.agents.hooks.program import NAME, program
    from memlens.analysis.searched import NO_INDEX
    from memlens.cli.terminal import tell

    # A project's settings are shared, so there a path of this machine is the last resort.
    path, command = installing.settings_file(agent, of_user=user), program(by_name=not user)
    is_new = installing.install(agent, path, command)
    title, next_step = ADAPTERS[agent].title, ADAPTERS[agent].settings.next_step
    state = "is now" if is_new else "was already"
    click.echo(visible(f"The hook for {title} {state} in {path}. {next_step}".strip()))
    if not user and command != NAME:
        tell("memlens is not on PATH, so the hook names it by a path of this machine.")
    if not _has_index():
        tell(NO_INDEX)


def _has_index() -> bool:
    from memlens.config.settings import load_settings
    from memlens.index.store import catalog

    settings = load_settings(Path(), {}, "memlens")
    return bool(settings.index) or (catalog.index_folder(settings) / catalog.FILENAME).exists()


@hook.command()
@_agent_argument
@_user_option
def uninstall(agent: str, user: bool) -> None:
    """Take the hook out of an agent's settings, and keep the rest of them."""
    from memlens.agents.hooks import installing

    path = installing.settings_file(agent, of_user=user)
    state = "is no longer" if installing.uninstall(agent, path) else "was not"
    click.echo(visible(f"The hook for {ADAPTERS[agent].title} {state} in {path}."))


def _add_command(agent: str) -> None:
    @hook.command(agent, help=f"Answer the event of {ADAPTERS[agent].title} on standard input.")
    def answer() -> None:
        logger = logging.getLogger("memlens")
        if not logger.isEnabledFor(logging.DEBUG):  # some agents show all of standard error
            logger.setLevel(logging.CRITICAL)
        if fields := answering.answer(agent, sys.stdin.buffer):
            click.echo(json.dumps(fields))


for _agent in ADAPTERS:
    _add_command(_agent)
