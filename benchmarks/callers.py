"""Times one case through Python or the studio, in whichever Impasto is on the path.

It uses only what every release has, and prints the median seconds.
"""

import json
import statistics
import subprocess
import sys
import time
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

        def job(kind, controls):
            name = json.loads(ask(f"jobs/{kind}", controls))["id"]
            while not json.loads(ask(f"jobs/{name}"))["finished"]:
                time.sleep(0.02)
            ask(f"jobs/{name}/file")

        try:
            ids = [json.loads(ask("pictures", Path(p).read_bytes()))["id"] for p in (photo, style)]
            kind, chosen = options.pop("kind"), {"photo": ids[0], "styles": ids[1:]}
            ask("paint", chosen)
            if options.pop("refined", False):
                job("preview", chosen | {"method": "gatys"})
                options |= {"brush": 1}

            def work(call):
                # Another brush each time, so that nothing comes from a cache.
                controls = chosen | {"brush": 1 + call / 100} | options
                return ask("paint", controls) if kind == "paint" else job(kind, controls)

            return median_seconds(work)
        finally:
            server.terminate()


if __name__ == "__main__":
    interface, *arguments = json.loads(sys.argv[1])
    print({"python": through_python, "studio": through_studio}[interface](*arguments))
