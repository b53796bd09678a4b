"""The `memlens` command. Exit status: 0 done, 1 findings at --fail-on, 2 could not do the job."""

import io
import logging
import os
import sys
import traceback
from typing import Any

import click

from memlens import __version__
from memlens.base.errors import MemlensError
from memlens.base.wording import log_safe
from memlens.cli import options
from memlens.cli.accepted import accepted
from memlens.cli.audit import audit
from memlens.cli.cache import cache
from memlens.cli.calibrate import calibrate
from memlens.cli.doctor import doctor
from memlens.cli.evaluate import evaluate
from memlens.cli.explain import explain
from memlens.cli.index import index
from memlens.cli.leaks import leaks
from memlens.cli.models import models
from memlens.cli.probe import probe
from memlens.cli.sensitivity import sensitivity
from memlens.cli.settle import accept, attribute
from memlens.cli.terminal import tell

_FAILED, _INTERRUPTED = 2, 130


class _LogFormat(logging.Formatter):
    """Keeps a path or a name in a logged message from becoming a command to a CI service."""

    def format(self, record: logging.LogRecord) -> str:
        return log_safe(super().format(record))


class _Commands(click.Group):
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
            tell("Interrupted.")
            sys.exit(_INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (MemlensError, OSError) as error:
            tell(f"memlens: {error}")
        except Exception:
            click.echo(log_safe(traceback.format_exc()), err=True, nl=False)
        sys.exit(_FAILED)


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some clients add it
@options.secrets_option
@options.regeneration_options
@options.index_option
@options.method_option
@options.fpr_option
@options.model_options
def serve(**flags: Any) -> None:
    """Run the language server on stdin and stdout."""
    from memlens.lsp.server import run  # its protocol types take half a second to import

    run(options.given(flags))


@click.group(
    cls=_Commands,
    commands=[
        audit,
        explain,
        attribute,
        accept,
        accepted,
        leaks,
        index,
        calibrate,
        evaluate,
        probe,
        sensitivity,
        serve,
        models,
        doctor,
        cache,
    ],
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
