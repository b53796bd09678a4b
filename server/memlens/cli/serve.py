"""`memlens serve`"""

from typing import Any

import click

from memlens.cli import options


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some clients add it
@options.secrets_option
@options.regeneration_options
@options.index_option
@options.restore_option
@options.method_option
@options.fpr_option
@options.model_options
def serve(**flags: Any) -> None:
    """Run the language server on stdin and stdout."""
    from memlens.lsp.server import run  # `memlens --help` need not wait for its protocol types

    run(options.given(flags))
