"""`mien dead-letters`."""

from collections.abc import Callable
from typing import Annotated

import typer

from mien import Client, every_item
from mien_cli.discovery import connect
from mien_cli.output import AsJson, CommandError, print_json, print_table
from mien_shared.wording import counted

app = typer.Typer(help="Records that a consumer could not use.", no_args_is_help=True)

Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...")]
All = Annotated[bool, typer.Option("--all", help="Every one that is listed.")]


@app.command("list")
def list_letters(as_json: AsJson = False) -> None:
    """Newest first. --json has their bodies too."""
    with connect() as client:
        letters = list(every_item(client.list_dead_letters))
    if as_json:
        print_json(letters)
    elif letters:
        print_table(
            ("Id", "Time", "Consumer", "Topic", "Reason"),
            (
                (one.id, f"{one.created_at:%Y-%m-%d %H:%M}", one.consumer, one.topic, one.reason)
                for one in letters
            ),
        )
    else:
        print("There are none.")


@app.command()
def retry(ids: Ids = None, all_: All = False) -> None:
    """Put them back on their topics. Any that is refused again is listed again."""
    print(f"Sent {_for_each(Client.retry_dead_letter, ids, all_)} again.")


@app.command()
def discard(ids: Ids = None, all_: All = False) -> None:
    """Take them off the list."""
    print(f"Discarded {_for_each(Client.discard_dead_letter, ids, all_)}.")


def _for_each(act: Callable[[Client, str], None], ids: list[str] | None, all_: bool) -> str:
    if bool(ids) == all_:
        raise CommandError("Give either ids or --all.")
    with connect() as client:
        ids = ids or [letter.id for letter in every_item(client.list_dead_letters)]
        for id_ in ids:
            act(client, id_)
    return counted(len(ids), "dead letter")
