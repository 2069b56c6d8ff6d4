// The namespace through which the `js=` and `js_on_load=` strings of ui/components call into these modules.
// `ui/gradio_apps.py` sets `pathPrefix`, the sub-path under which a reverse proxy serves the app.
export const sikia = { pathPrefix: "" };
globalThis.sikia = sikia;
