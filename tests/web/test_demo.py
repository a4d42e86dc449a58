import os
import re
import subprocess
import urllib.request

import psutil

from tests.support.daemon import HAMGATE


def test_the_demo_shows_each_part_and_leaves_nothing_behind(tmp_path):
    options = {"cwd": tmp_path, "env": {**os.environ, "TMPDIR": str(tmp_path)}, "stdin": subprocess.DEVNULL}
    with subprocess.Popen([*HAMGATE, "demo"], stdout=subprocess.PIPE, text=True, **options) as demo:
        try:
            said = ""
            while "Ctrl-C" not in said:
                line = demo.stdout.readline()
                assert line, said
                said += line
            family = psutil.Process(demo.pid).children(recursive=True)
            opener = urllib.request.build_opener(
                urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({})
            )
            overview = opener.open(re.search(r"http://127\.0\.0\.1:\d+/sign-in/\S+", said)[0]).read().decode()
        finally:
            demo.terminate()
    became = re.findall(r"(?m)^   (\w+) +[\d.]+% spam", said)
    assert became == ["delivered", "delivered", "tagged", "held", "held", "held"]
    assert "X-Spam-Flag: YES" in said and re.search(r"Released \d, “Seed swap", said)
    assert "Mail over time" in overview and "No mail in this time" not in overview
    assert demo.returncode == 0
    assert family and not [process for process in family if process.is_running()]
    assert not list(tmp_path.iterdir())
