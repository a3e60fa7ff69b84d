"""Times one case through Python or the studio, in whichever Impasto is on the path.

It works with every release, and prints the median seconds.
"""

import json
import statistics
import subprocess
import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from urllib.request import urlopen

_SECONDS, _MOST_CALLS = 3, 15


def median_seconds(work):
    """Quick work is repeated, and its first call left out."""
    times = []
    while sum(times) < _SECONDS and len(times) < _MOST_CALLS:
        start = time.perf_counter()
        work(len(times))
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def through_python(photo, style, options):
    from PIL import Image

    import impasto

    changes = {name: options.pop(name) for name in ("mask", "strength") if name in options}
    painter, picture = impasto.prepare(style, **options), Image.open(photo).convert("RGB")
    return median_seconds(lambda _: painter(picture, **changes))


def through_studio(photo, style, options):
    command = [sys.executable, "-m", "impasto", "studio", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().split()[4]

        def ask(path, body=None):
            body = json.dumps(body).encode() if isinstance(body, dict) else body
            with urlopen(f"{url}api/{path}", body) as response:
                return response.read()

        def send(path, body):
            answer = ask(path, body)
            if path.startswith("jobs/"):
                name = json.loads(answer)["id"]
                while not json.loads(ask(f"jobs/{name}"))["finished"]:
                    time.sleep(0.02)
                ask(f"jobs/{name}/file")

        try:
            ids = [json.loads(ask("pictures", Path(p).read_bytes()))["id"] for p in (photo, style)]
            request = partial(as_work if find_spec("impasto.studio.easel") else as_controls, *ids)
            send(*request(kind="paint", sharp=True))
            if options.pop("refined", False):
                send(*request(kind="preview", method="gatys"))
                options |= {"brush": 1}
            # Another brush each time, so that nothing comes from a cache.
            return median_seconds(lambda n: send(*request(**{"brush": 1.01 + n / 100} | options)))
        finally:
            server.terminate()


def as_controls(photo, style, kind, **controls):
    """A request's path and body, up to 0.5.0."""
    path = kind if kind == "paint" else f"jobs/{kind}"
    return path, {"photo": photo, "styles": [style], **controls}


def as_work(photo, style, kind, sharp=False, method="meta", **fields):
    paths = {"paint": "jobs/preview" if sharp else "rough", "preview": "jobs/refine"}
    work = {"photo": {"id": photo}, "painting": {"id": style}, "refined": method == "gatys"}
    return paths.get(kind, f"jobs/{kind}"), work | fields


if __name__ == "__main__":
    interface, *arguments = json.loads(sys.argv[1])
    print({"python": through_python, "studio": through_studio}[interface](*arguments))
