import click

from mdpdsl.core.diagnostics import import_extra


@click.command("lsp")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # which some editors always pass
def command() -> None:
    """Run the language server, for an editor."""
    import_extra("pygls", "lsp")
    from mdpdsl.editing.server import server

    server.start_io()
