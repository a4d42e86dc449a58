"""Debian's nginx on loopback, as an HTTPS proxy with a certificate made for the test."""

import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.support import needs
from tests.support.waiting import until

_CONFIG = """
daemon off;
master_process off;
pid {folder}/pid;
events {{}}
http {{
    access_log off;
    {temporary}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {certificate};
        ssl_certificate_key {key};
        {locations}
    }}
}}
"""
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def certificate(folder):
    """Make a self-signed certificate for localhost, and return the paths of it and of its key."""
    paths = str(folder / "certificate.pem"), str(folder / "key.pem")
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    )
    subprocess.run([*command.split(), "-out", paths[0], "-keyout", paths[1]], check=True, capture_output=True)
    return paths


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def nginx(folder, port, locations):
    """Serve https://localhost:PORT with these `location` blocks."""
    program = needs.program("nginx")
    folder.mkdir()
    public, key = certificate(folder)
    temporary = " ".join(f"{name}_temp_path {folder}/{name};" for name in _TEMPORARY)
    values = {"temporary": temporary, "certificate": public, "key": key, "locations": locations}
    (folder / "nginx.conf").write_text(_CONFIG.format(folder=folder, port=port, **values))
    with subprocess.Popen([program, "-c", folder / "nginx.conf", "-e", folder / "log"]) as process:
        try:
            until(lambda: _listens(port) or process.poll() is not None, "nginx")
            assert process.poll() is None, (folder / "log").read_text()
            yield
        finally:
            process.terminate()
