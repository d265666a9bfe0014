import asyncio
import os
import secrets
import threading
import webbrowser
from contextlib import closing, suppress

import click

from opposable.cli import options
from opposable.core.loopback import listen, serve
from opposable.dashboard.app import dashboard_app
from opposable.journal.journal import Journal


@click.command("dashboard", epilog="Example: opposable dashboard --port 0 --no-open")
@click.option("--port", default=8946, type=click.IntRange(0, 65535), help="0 takes any free one.")
@click.option("--no-open", is_flag=True, help="Only print the link.")
@options.config_option
def command(port: int, no_open: bool) -> None:
    """Watch, review and steer runs in a browser. Ctrl+C ends it."""
    context, token = options.context(), secrets.token_urlsafe(24)
    with closing(Journal(context.home)) as journal, listen(port) as listener:
        link = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        click.echo(link)
        if not no_open:
            os.environ.clear()  # `webbrowser` takes no environment but ours
            os.environ.update(context.child_env())
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        with suppress(KeyboardInterrupt):
            asyncio.run(serve(dashboard_app(context, journal, token), listener))
