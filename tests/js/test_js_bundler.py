"""The committed JavaScript bundles."""

import shutil

import pytest

from sikia.ui.server.js_bundler import ENTRY_POINTS, JS_DIRECTORY, REBUILD_COMMAND, get_js_bundle, list_stale_sources


def test_bundles_are_built_from_current_sources():
    assert list_stale_sources() == [], f"Rebuild the bundles with: {REBUILD_COMMAND}"


def test_list_stale_sources_reports_added_changed_and_removed_files(tmp_path):
    source_directory = shutil.copytree(JS_DIRECTORY, tmp_path / "js")
    (source_directory / "added.js").write_text("")
    (source_directory / "shared" / "dom.js").write_text("")
    (source_directory / "shared" / "timing.js").unlink()

    assert {"added.js", "shared/dom.js", "shared/timing.js"} <= set(list_stale_sources(source_directory))


def test_list_stale_sources_ignores_windows_line_endings(tmp_path):
    source_directory = shutil.copytree(JS_DIRECTORY, tmp_path / "js")
    for path in source_directory.rglob("*.js"):
        path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8", newline="\r\n")

    assert list_stale_sources(source_directory) == list_stale_sources()


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_bundle_cannot_end_its_script_element(entry_point):
    bundle = str(get_js_bundle(entry_point)).lower()

    assert "customelements.define" in bundle
    assert "</script" not in bundle
    assert "<!--" not in bundle
