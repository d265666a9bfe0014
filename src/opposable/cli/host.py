import click

from opposable.cli.hosted import taking_commands
from opposable.host.process import run_host


@click.command("host", hidden=True)
def command() -> None:
    """Be the background process that owns the devices. Clients start it themselves."""
    run_host(taking_commands)
