"""Export a style, fetch onnxruntime-web with npm, and serve this folder's page."""

import argparse
import shutil
import subprocess
import sys
import threading
import webbrowser
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import impasto

HERE = Path(__file__).parent
NODE = 26
INSTALL = "install --no-package-lock --no-audit --no-fund --ignore-scripts"


class Page(SimpleHTTPRequestHandler):
    extensions_map = {".js": "text/javascript", ".mjs": "text/javascript"}  # noqa: RUF012

    def end_headers(self):
        # WebAssembly gets threads only on a page that is isolated so.
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, *_):
        pass


def fetch_runtime():
    needs = f"The first run needs Node.js {NODE} or newer and npm, to fetch onnxruntime-web"
    node, npm = (shutil.which(name) or sys.exit(f"{needs}.") for name in ("node", "npm"))
    version = subprocess.check_output([node, "--version"], text=True).strip()
    if int(version.removeprefix("v").split(".")[0]) < NODE:
        sys.exit(f"{needs}; this is {version}.")
    subprocess.run([npm, *INSTALL.split()], cwd=HERE, check=True, stdout=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", nargs="?", default="church-at-auvers", help="or an ONNX file")
    parser.add_argument("--port", type=int, default=8471, help="0 picks a free one")
    parser.add_argument("--no-browser", action="store_true")
    arguments = parser.parse_args()
    if not (HERE / "node_modules/onnxruntime-web").exists():
        fetch_runtime()
    if arguments.style.endswith(".onnx"):
        with suppress(shutil.SameFileError):
            shutil.copy(arguments.style, HERE / "style.onnx")
    else:
        impasto.export_onnx(arguments.style, HERE / "style.onnx")
    with ThreadingHTTPServer(
        ("127.0.0.1", arguments.port), partial(Page, directory=HERE)
    ) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        print(f"The page is at {url} (Ctrl-C stops it)", flush=True)
        if not arguments.no_browser:
            # A text browser returns only when it is closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    try:
        main()
    except (impasto.ImpastoError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
