import click

from opposable.host.process import run_host


@click.command("host", hidden=True)
def command() -> None:
    """Be the background process that owns the devices. Clients start it themselves."""
    run_host()
