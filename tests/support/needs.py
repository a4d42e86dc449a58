"""What a test needs from the machine. A missing thing skips the test, except in the full check."""

import os
import shutil

import pytest

from benchmarks import corpora


def missing(reason):
    if os.environ.get("HAMGATE_TEST_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def corpus(name):
    try:
        return corpora.corpus(name)
    except FileNotFoundError:
        return missing(f"needs the {name} corpus (set HAMGATE_DATA)")


def root():
    if os.geteuid() != 0:
        missing("needs root")


def program(name, *folders):
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=path) or missing(f"needs {name}")
