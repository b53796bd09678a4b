"""The `memlens` command. Exit status: 0 done, 1 findings at --fail-on, 2 could not do the job."""

import io
import logging
import os
import sys
import traceback
from pkgutil import resolve_name
from typing import Any, cast

import click

from memlens.base.errors import MemlensError
from memlens.base.version import __version__
from memlens.base.wording import log_safe

_FAILED = 2
_INTERRUPTED = 130  # as shells report Ctrl-C
# The module of memlens.cli that has each command, in a function of the command's name.
_MODULE_OF_COMMAND = {
    "accept": "accept",
    "accepted": "accepted",
    "attribute": "attribute",
    "audit": "audit",
    "cache": "cache",
    "calibrate": "calibrate",
    "doctor": "doctor",
    "evaluate": "evaluate",
    "explain": "explain",
    "hook": "hook",
    "index": "index",
    "leaks": "leaks",
    "mcp": "mcp",
    "models": "models",
    "probe": "probe",
    "sensitivity": "sensitivity",
    "serve": "serve",
}


class _LogFormat(logging.Formatter):
    """Keeps a path or a name in a logged message from becoming a command to a CI service."""

    def format(self, record: logging.LogRecord) -> str:
        return log_safe(super().format(record))


class _Commands(click.Group):
    """Imports a command only when it is asked for, and turns its failures into exit statuses."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if module := _MODULE_OF_COMMAND.get(cmd_name):
            return cast(click.Command, resolve_name(f"memlens.cli.{module}:{cmd_name}"))
        return None

    def invoke(self, ctx: click.Context) -> Any:
        """click and Python would both exit with 1, which a pipeline reads as "findings"."""
        try:
            return super().invoke(ctx)
        except click.exceptions.Exit:
            raise
        except click.ClickException as error:  # it may quote an argument, such as a file's name
            error.show(shown := io.StringIO())
            click.echo(log_safe(shown.getvalue()), err=True, nl=False)
            sys.exit(error.exit_code)
        except KeyboardInterrupt:
            _tell("Interrupted.")
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (MemlensError, OSError) as error:
            _tell(f"memlens: {error}")
        except Exception:
            click.echo(log_safe(traceback.format_exc()), err=True, nl=False)
        sys.exit(_FAILED)


def _tell(message: str) -> None:
    from memlens.cli.terminal import tell  # rich is slow to import, and --version needs none

    tell(message)


@click.group(
    cls=_Commands,
    # click lists these names, and suggests one for a misspelling.
    commands=[click.Command(name) for name in _MODULE_OF_COMMAND],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="memlens", message="%(prog)s %(version)s")
@click.option("--verbose", "-v", is_flag=True, help="Log what the model process prints.")
def main(verbose: bool) -> None:
    """Show where code came from: its source and licence, and what a model has memorized."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_LogFormat("%(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("memlens").setLevel(logging.DEBUG if verbose else logging.INFO)
