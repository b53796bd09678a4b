"""`memlens index serve`. The server's modules are imported late, since they are slow to load."""

from pathlib import Path
from typing import Any

import click

from memlens.base.errors import MemlensError
from memlens.base.wording import counted
from memlens.cli import options
from memlens.cli.index_outcomes import chosen_folder
from memlens.cli.terminal import showing_progress, tell
from memlens.config.servers import is_loopback


@click.command()
@click.option("--index", metavar="DIR", help="The index to serve.  [default: in the data folder]")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", type=click.IntRange(0, 65535), required=True, metavar="N", help="0 takes a free one."
)
@click.option("--certificate", type=options.DATA, help="Speak HTTPS, with this chain in PEM.")
@click.option("--key", type=options.DATA, help="Its private key, if that is in another file.")
@click.option(
    "--rate",
    type=click.IntRange(1, 10**6),
    default=500,
    show_default=True,
    metavar="N",
    help="The requests a second that one address may keep up.",
)
def serve(
    host: str, port: int, certificate: Path | None, key: Path | None, rate: int, **flags: Any
) -> None:
    """Let others search the index. They need the token that is in MEMLENS_INDEX_TOKEN."""
    from memlens.index.served import protocol
    from memlens.index.served.server import IndexServer
    from memlens.index.served.snapshots import Snapshots

    if key and not certificate:
        raise click.UsageError("--key goes with --certificate.")
    if not host.strip():  # as from an unset variable; it would mean every address
        raise click.UsageError("--host needs an address.")
    if len(token := protocol.read_token()) < protocol.MIN_TOKEN_CHARACTERS:
        raise MemlensError(
            f"{protocol.TOKEN_VARIABLE} is too short: it needs {protocol.MIN_TOKEN_CHARACTERS} "
            "characters or more. `openssl rand -hex 32` makes a good one."
        )
    folder = chosen_folder(flags)
    with showing_progress() as progress:
        snapshots = Snapshots(folder, progress)
    server = IndexServer(snapshots, token, (host, port), rate, certificate, key)
    if not (certificate or is_loopback(host)):
        tell("Other machines need HTTPS: give --certificate, or put a proxy with TLS in front.")
    sources = counted(len(snapshots.newest.sources), "source")
    tell(f"Serving {sources} from {folder} at {server.url}")
    server.run()
