"""Debian's OpenDKIM and OpenDMARC as milters on loopback, checking mail for mx.example.com.

OpenDMARC has no setting for its resolver, so both get a resolv.conf of their own that names 127.0.0.1. Use
them inside the `private_network` fixture, with a DNS server on port 53.
"""

import subprocess
from contextlib import ExitStack, contextmanager

from tests.support import needs
from tests.support.postfix import is_listening
from tests.support.waiting import free_port, until


@contextmanager
def opendkim_and_opendmarc(folder, keys):
    """`keys` maps a DKIM key's DNS name to its record. Yields a value for `smtpd_milters`."""
    (folder / "keys").write_text("".join(f"{name} {record}\n" for name, record in keys.items()))
    options = {"opendkim": f"Mode v\nTestDNSData file:{folder}/keys\n", "opendmarc": "DNSTimeout 1\n"}
    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    own_dns = [
        "unshare",
        "-m",
        "sh",
        "-c",
        'mount --bind "$0" /etc/resolv.conf && exec "$@"',
        folder / "resolv.conf",
    ]
    ports = {name: free_port() for name in options}
    with ExitStack() as stack:
        for name, port in ports.items():
            config = folder / f"{name}.conf"
            config.write_text(f"Socket inet:{port}@127.0.0.1\nAuthservID mx.example.com\n{options[name]}")
            flag = "-x" if name == "opendkim" else "-c"
            process = stack.enter_context(
                subprocess.Popen([*own_dns, needs.program(name), "-f", flag, config])
            )
            stack.callback(process.kill)
            until(lambda port=port: is_listening(port), name)
        yield ",".join(f"inet:127.0.0.1:{port}" for port in ports.values())
