"""Messages at the edge of what a parser or a proxy can bear, and ways to provoke and watch a daemon."""

import sys

import psutil

HEAD = b"From: a@example.org\r\nSubject: Extreme\r\n"


def of_size(size):
    head = HEAD + b"\r\n"
    lines, rest = divmod(size - len(head) - 2, 78)
    return head + (b"word " * 15 + b"a\r\n") * lines + b"a" * rest + b"\r\n"


def _multipart(number):
    return b"Content-Type: multipart/mixed; boundary=b%dx\r\n\r\n--b%dx\r\n" % (number, number)


MESSAGES = {
    "at the size limit": lambda: of_size(64 << 20),
    "1,000-deep MIME": lambda: HEAD + b"".join(map(_multipart, range(1000))) + b"\r\nHello\r\n",
    "10,000 parts": lambda: HEAD + _multipart(0) + b"\r\nHello\r\n--b0x\r\n" * 10_000,
    "a 1 MB header": lambda: b"To: " + b"a@example.org, " * 70_000 + b"\r\n" + HEAD + b"\r\nHello\r\n",
    "badly nested HTML": lambda: (
        HEAD + b"Content-Type: text/html\r\n\r\n" + b"<b><a><p><table>x" * 100_000 + b"\r\n"
    ),
}


def with_fault(code):
    """Return the command for a hamgate in which `code` has planted a fault."""
    return [sys.executable, "-P", "-c", f"{code}\nfrom hamgate.daemon.cli import main\nmain()"]


def peak_megabytes(daemon):
    """Return the most memory that the daemon's first worker has had."""
    worker = min(
        psutil.Process(daemon.process.pid).children(), key=lambda child: (child.create_time(), child.pid)
    )
    with open(f"/proc/{worker.pid}/status") as status:
        return int(status.read().partition("VmHWM:")[2].split()[0]) >> 10
