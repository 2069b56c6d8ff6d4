// Entry point of the organiser's page. The public page needs all of these modules too.
import "./gradio/double-click-guard.js";
import "./gradio/fetch-retry.js";
import "./gradio/html-panel.js";
import "./gradio/page-state.js";
import "./gradio/job-progress.js";
import "./gradio/copy-link.js";
