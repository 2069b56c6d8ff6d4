"""Jinja templates, and the stylesheets that pages inline so that a slow connection needs only one request."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2.runtime import Macro
from markupsafe import Markup

from sikia.backends.reports.templating import create_template_environment
from sikia.ui.server.js_bundler import get_js_bundle

STATIC_DIRECTORY = Path(__file__).parents[1] / "static"
TEMPLATE_DIRECTORY = Path(__file__).parents[1] / "templates"
# The `local` sources come first, so a device with a Sinhala font of its own downloads nothing.
_SINHALA_FONT_FACE = (
    '@font-face {{ font-family: "Sikia Sinhala"; font-display: swap; unicode-range: U+0D81-0DF4, U+200C-200D; src: '
    'local("Noto Sans Sinhala"), local("Noto Sans Sinhala Regular"), local("Sinhala Sangam MN"), '
    'url("{path_prefix}/-/static/noto-sans-sinhala.woff2"); }}\n'
)


@cache
def load_stylesheets(path_prefix: str, *file_names: str) -> Markup:
    """Concatenate the Sinhala `@font-face` rule and the named files of `STATIC_DIRECTORY`."""
    stylesheets = [(STATIC_DIRECTORY / file_name).read_text(encoding="utf-8") for file_name in file_names]
    return Markup("".join([_SINHALA_FONT_FACE.format(path_prefix=path_prefix), *stylesheets]))


_environment = create_template_environment(TEMPLATE_DIRECTORY)
_environment.globals |= {
    "get_js_bundle": get_js_bundle,
    "load_stylesheets": load_stylesheets,
}
_environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}


def render_page(template_name: str, **variables: Any) -> str:
    return _environment.get_template(template_name).render(variables)


def render_macro(macro_name: str, *args: Any, **kwargs: Any) -> str:
    """Render a macro from any template in `templates/macros`. Arguments are HTML-escaped."""
    return str(_load_macros()[macro_name](*args, **kwargs)).strip()


@cache
def _load_macros() -> dict[str, Macro]:
    macros: dict[str, Macro] = {}
    for template_name in _environment.list_templates(filter_func=lambda name: name.startswith("macros/")):
        exports = vars(_environment.get_template(template_name).module)
        macros |= {name: export for name, export in exports.items() if isinstance(export, Macro)}
    return macros
