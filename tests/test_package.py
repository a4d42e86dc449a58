"""The built wheel works outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.messages import ham, spam

ROOT = Path(__file__).parents[1]


def test_the_wheel_filters_mail(make_daemon, hop, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name.split("/")[0].split("-")[0] for name in archive.namelist()} == {"hamgate"}
        archive.extractall(tmp_path / "installed")
    check = f"import hamgate.daemon.cli as c; assert c.__file__.startswith({str(tmp_path)!r}); c.main()"
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "installed")}
    daemon = make_daemon().start([sys.executable, "-P", "-c", check], env=environment, cwd=tmp_path)
    assert (daemon.send(ham()), daemon.send(spam())) == (250, 250)
    assert (len(hop.messages), len(daemon.held())) == (1, 1)
