"""The retraining process. It reads the daemon's last good config from standard input."""

import json
import os
import sys
import threading
import time
from pathlib import Path

from hamgate.daemon.config.loader import parse_settings
from hamgate.daemon.learning.retrain import retrain
from hamgate.daemon.store import Store


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    os.nice(10)
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    settings = parse_settings(sys.stdin.buffer.read(), Path(sys.argv[1]))
    print(json.dumps(retrain(settings, Store(settings))))
