"""`memlens mcp`"""

from pathlib import Path

import click


@click.command()
@click.argument(
    "folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
def mcp(folder: Path) -> None:
    """Offer an agent tools that check its code, over MCP on stdin and stdout.

    The tools read only inside FOLDER, which defaults to the current one.
    """
    from memlens.agents.mcp.server import server_for  # the SDK is slow to import

    server_for(folder).run()
