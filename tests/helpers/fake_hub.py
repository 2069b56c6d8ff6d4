"""A local HTTP server that implements the file downloads of the Hugging Face hub."""

import contextlib
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT_HASH = "a" * 40
SHUTDOWN_POLL_INTERVAL_S = 0.01


@contextlib.contextmanager
def serve_fake_hub(root_directory, gated_repos=()):
    """Serve `root_directory`/OWNER/NAME as the repository OWNER/NAME, and yield the URL to use as HF_ENDPOINT."""

    class HubRequestHandler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_file_headers()

        def do_GET(self):
            self.wfile.write(self.send_file_headers())

        def send_file_headers(self):
            """Send the status and headers for the requested file, and return its content."""
            repo, _, file_name = self.path.lstrip("/").partition("/resolve/main/")
            path = root_directory / repo / file_name
            if repo in gated_repos:
                status_code, error_code, content = 403, "GatedRepo", b""
            elif not path.is_file():
                status_code, error_code, content = 401, "RepoNotFound", b""
            else:
                status_code, error_code, content = 200, "", path.read_bytes()
            self.send_response(status_code)
            self.send_header("X-Error-Code", error_code)
            self.send_header("X-Repo-Commit", COMMIT_HASH)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def log_message(self, *_): ...

    with ThreadingHTTPServer(("127.0.0.1", 0), HubRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[SHUTDOWN_POLL_INTERVAL_S], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
