// Entry point of the public page: the custom elements of the Speak, Pronounce and Listen tabs.
import "./organiser-app.js";
import "./gradio/speech-result.js";
import "./pronounce/practice.js";
import "./pronounce/teacher-report.js";
import "./listening-test/listening-test.js";
