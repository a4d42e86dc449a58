"""Sign mail with a fresh key, and publish that key from a DNS server on loopback."""

import base64
import socketserver
import subprocess
import threading
from functools import cache

import dkim
import dns.message
import dns.rrset


@cache
def _key():
    def openssl(*arguments, stdin=None):
        return subprocess.run(["openssl", *arguments], input=stdin, capture_output=True, check=True).stdout

    private = openssl("genrsa", "1024")
    public = openssl("rsa", "-pubout", "-outform", "DER", stdin=private)
    return private, b"v=DKIM1; k=rsa; p=" + base64.b64encode(public)


def sign(raw, domain="example.org", **options):
    """With simple canonicalisation, so that any change to the bytes breaks the signature."""
    return dkim.sign(raw, b"test", domain.encode(), _key()[0], canonicalize=(b"simple",) * 2, **options) + raw


def verifies(raw):
    return dkim.verify(raw, dnsfunc=lambda name, timeout=0: _key()[1])


class Resolver:
    """Answers every query with the key. `address` is for the `resolver` setting."""

    def __init__(self):
        self.queries = queries = []

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                query = dns.message.from_wire(self.request[0])
                name = query.question[0].name
                queries.append(str(name))
                response = dns.message.make_response(query)
                response.answer.append(dns.rrset.from_text(name, 60, "IN", "TXT", f'"{_key()[1].decode()}"'))
                self.request[1].sendto(response.to_wire(), self.client_address)

        self._server = socketserver.UDPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
