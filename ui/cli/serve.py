"""`sikia serve`: the web app."""

import threading
import webbrowser
from functools import partial
from typing import Annotated

import typer

from sikia.backends.config import Config
from sikia.ui.cli.options import DEFAULT_PORT, DataOption, JsonOption, PublicUrlOption, TrustWavLMOption
from sikia.ui.cli.output import print_diagnostic, print_result

GLOBAL_PARAMETERS = ("data_directory", "as_json")


def start_server(
    context: typer.Context,
    host: Annotated[str, typer.Option("--host", description="The address to bind. 0.0.0.0 admits other computers.")] = (
        "127.0.0.1"
    ),
    port: Annotated[int, typer.Option("--port", ge=0, le=65535, description="0 selects a free port.")] = DEFAULT_PORT,
    public_url: PublicUrlOption = "",
    listen_only: Annotated[bool, typer.Option("--listen-only", description="Serve only listening tests.")] = False,
    open_browser: Annotated[bool, typer.Option("--open", description="Open the app in a browser.")] = False,
    wavlm_directory: TrustWavLMOption = None,
    data_directory: DataOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start the web app."""
    # This function is also the root callback, which runs before every subcommand.
    if context.invoked_subcommand:
        _reject_server_options(context)
        return

    from sikia.ui.server.runner import ServerOptions, run_server

    options = ServerOptions(host, port, public_url, listen_only, wavlm_directory)
    on_ready = partial(_announce_urls, open_browser=open_browser, as_json=as_json)
    run_server(Config.from_environment(data_directory), options, on_ready)


def _reject_server_options(context: typer.Context) -> None:
    """Raise a usage error for an option before a subcommand, which would otherwise be ignored."""
    for parameter in context.command.params:
        name = str(parameter.name)
        if name not in GLOBAL_PARAMETERS and context.params.get(name, parameter.default) != parameter.default:
            raise typer.BadParameter("only --data and --json may precede a command.", param_hint=parameter.opts[0])


def _announce_urls(urls: dict[str, str], *, open_browser: bool, as_json: bool) -> None:
    lines = [f"Sikia is at {urls['url']}"]
    if "organiser" in urls:
        from sikia.ui.gradio_apps import format_missing_models

        lines.append(f"Organiser (keep this link to yourself): {urls['organiser']}")
        if warning := format_missing_models():
            print_diagnostic(warning)
    print_result(as_json, urls, "\n".join(lines))
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[urls["url"]], daemon=True).start()
