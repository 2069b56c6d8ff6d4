"""The JavaScript bundles that pages inline, so that a slow link needs only one request.

`deno bundle` builds them from ui/js. They are committed, so that installing and running Sikia needs neither Deno nor
Node. After editing anything in ui/js, rebuild them with:

    python -m sikia.ui.server.js_bundler
"""

import hashlib
import json
import logging
import subprocess
from functools import cache
from pathlib import Path

from markupsafe import Markup

logger = logging.getLogger("sikia")

JS_DIRECTORY = Path(__file__).resolve().parents[1] / "js"
BUNDLE_DIRECTORY = JS_DIRECTORY.parent / "static" / "bundles"
ENTRY_POINTS = ("public-app.js", "organiser-app.js", "listening-test/listening-test.js")
REBUILD_COMMAND = "python -m sikia.ui.server.js_bundler"
# The SHA-256 of each source at the last build. Comparing hashes, and not bundles, needs no Deno, and does not depend on
# the minifier's version.
MANIFEST_PATH = BUNDLE_DIRECTORY / "sources.json"


@cache
def get_js_bundle(entry_point: str) -> Markup:
    """Return the minified classic script for `entry_point`, one of `ENTRY_POINTS`. It is safe inside <script>."""
    if stale_sources := list_stale_sources():
        logger.warning("The JavaScript bundles are older than %s. Run: %s", ", ".join(stale_sources), REBUILD_COMMAND)
    return Markup(_get_bundle_path(entry_point).read_text(encoding="utf-8"))


def list_stale_sources(source_directory: Path = JS_DIRECTORY) -> list[str]:
    """Return the relative paths of the sources that were added, changed or removed since the last build."""
    built_hashes = json.loads(MANIFEST_PATH.read_text(encoding="utf-8"))
    differences = built_hashes.items() ^ _hash_sources(source_directory).items()
    return sorted({path for path, _ in differences})


def build_bundles() -> None:
    """Rebuild every bundle and the manifest. Needs the `test` extra; Deno downloads esbuild on first use."""
    from deno import find_deno_bin

    for entry_point in ENTRY_POINTS:
        options = ["--minify", "--format=iife", "--platform=browser", f"--output={_get_bundle_path(entry_point)}"]
        subprocess.run([find_deno_bin(), "bundle", *options, JS_DIRECTORY / entry_point], check=True)
    MANIFEST_PATH.write_text(json.dumps(_hash_sources(JS_DIRECTORY), indent=2, sort_keys=True) + "\n", encoding="utf-8")


def _get_bundle_path(entry_point: str) -> Path:
    return BUNDLE_DIRECTORY / f"{Path(entry_point).stem}.min.js"


def _hash_sources(source_directory: Path) -> dict[str, str]:
    hash_by_path = {}
    for path in source_directory.rglob("*.js"):
        # Text mode normalises the line endings of a Windows checkout.
        source = path.read_text(encoding="utf-8")
        hash_by_path[path.relative_to(source_directory).as_posix()] = hashlib.sha256(source.encode()).hexdigest()
    return hash_by_path


if __name__ == "__main__":
    build_bundles()
