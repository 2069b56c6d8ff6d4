"""Playwright helpers for stock Gradio components."""

from playwright.sync_api import expect


def upload_file(page, path, input_index=0):
    """Upload `path` to one of the selected tab's empty `gr.File` components, and wait until it is listed."""
    # A gr.Dataframe has a hidden file input of its own.
    file_inputs = page.get_by_role("tabpanel").locator("input[type=file]:not(.data-table *)")
    file_inputs.nth(input_index).set_input_files(path)
    expect(page.get_by_role("cell", name=path.stem).first).to_be_visible()


def clear_file(page):
    page.get_by_role("tabpanel").get_by_label("Clear", exact=True).click()


def get_table(page):
    """Locate the visible `gr.Dataframe`."""
    return page.get_by_role("grid").filter(visible=True)


def expect_table_row(page, row_index, cell_texts):
    expect(get_table(page).locator(f"[data-row='{row_index}'][data-col]")).to_have_text(cell_texts)
