from contextlib import closing

import click

from opposable.cli import options
from opposable.core.home import Home
from opposable.journal.journal import Journal
from opposable.journal.notes import Notes

_NUMBER = click.IntRange(1, 10**12)


@click.group("notes", invoke_without_command=True, epilog="Example: opposable notes delete 3")
@click.pass_context
def command(ctx: click.Context) -> None:
    """List, edit or delete what models have noted about apps. Alone, it lists."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_notes)


@command.command("list", epilog="Example: opposable notes list com.android.settings")
@click.argument("app", required=False)
@options.json_option
def list_notes(app: str | None, as_json: bool) -> None:
    """List the notes on APP, or on every app."""
    notes = _notes().about(app)
    if as_json:
        options.echo_json(notes)
    else:
        lines = (f"{note.id:>4}  {note.app}  {note.text}" for note in notes)
        click.echo("\n".join(lines) or "No notes yet.")


@command.command("edit", epilog='Example: opposable notes edit 3 "Coupons are under Account."')
@click.argument("note", type=_NUMBER)
@click.argument("text", nargs=-1, required=True)
def edit_note(note: int, text: tuple[str, ...]) -> None:
    """Replace a note's text."""
    _notes().edit(note, " ".join(text))
    click.echo(f"Changed note {note}.")


@command.command("delete", epilog="Example: opposable notes delete 3 4")
@click.argument("notes", type=_NUMBER, nargs=-1, required=True)
def delete_notes(notes: tuple[int, ...]) -> None:
    """Delete notes by their numbers."""
    kept = _notes()
    for note in notes:
        kept.delete(note)
        click.echo(f"Deleted note {note}.")


def _notes() -> Notes:
    return click.get_current_context().with_resource(closing(Journal(Home.locate()))).notes
