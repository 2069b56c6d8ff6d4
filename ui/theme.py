"""The Gradio theme of both pages. The colour values are in `static/colours.css`."""

import gradio as gr

_COLOUR_VARIABLES = {
    "body_background_fill": "var(--page-background)",
    "body_text_color": "var(--text)",
    "body_text_color_subdued": "var(--text-muted)",
    "background_fill_primary": "var(--surface)",
    "background_fill_secondary": "var(--page-background)",
    "block_background_fill": "var(--surface)",
    "block_border_color": "var(--border)",
    "block_title_text_color": "var(--text)",
    "block_label_text_color": "var(--text)",
    "block_info_text_color": "var(--text-muted)",
    "border_color_primary": "var(--border)",
    "input_background_fill": "var(--surface)",
    "input_border_color": "var(--border)",
    "input_border_color_focus": "var(--accent)",
    "input_placeholder_color": "var(--text-muted)",
    "button_primary_background_fill": "var(--accent)",
    "button_primary_background_fill_hover": "var(--accent)",
    "button_primary_text_color": "var(--on-accent)",
    "button_primary_text_color_hover": "var(--on-accent)",
    "button_secondary_background_fill": "var(--accent-subtle)",
    "button_secondary_background_fill_hover": "var(--border)",
    "button_secondary_text_color": "var(--text)",
    "checkbox_label_background_fill": "var(--surface)",
    "checkbox_label_background_fill_hover": "var(--accent-subtle)",
    "checkbox_label_background_fill_selected": "var(--accent-subtle)",
    "checkbox_label_border_color": "var(--border)",
    "checkbox_label_border_color_selected": "var(--accent)",
    "checkbox_border_color": "var(--text-muted)",
    "slider_color": "var(--accent)",
    "button_cancel_background_fill": "var(--surface)",
    "button_cancel_background_fill_hover": "var(--surface)",
    "button_cancel_text_color": "var(--danger)",
    "button_cancel_text_color_hover": "var(--danger)",
    "table_even_background_fill": "var(--surface)",
    "table_odd_background_fill": "var(--surface)",
    "table_border_color": "var(--border)",
}


def create_theme() -> gr.themes.Base:
    """Create the theme. Its fonts are the device's or Sikia's own, so nothing is fetched from another host."""
    fonts = [gr.themes.Font(name) for name in ("Sikia Sinhala", "system-ui", "sans-serif")]
    theme = gr.themes.Base(primary_hue="teal", secondary_hue="teal", radius_size="lg", font=fonts, font_mono=fonts[1:])
    # The CSS variables change with the colour scheme, so the dark theme uses the same ones.
    dark_colour_variables = {f"{name}_dark": variable for name, variable in _COLOUR_VARIABLES.items()}
    return theme.set(
        input_border_width="1px",
        checkbox_label_border_width="1px",
        color_accent="var(--accent)",
        **_COLOUR_VARIABLES,
        **dark_colour_variables,
    )
