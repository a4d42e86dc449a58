"""Keys that last for one test run, and dkimpy as an independent signer and verifier."""

import base64
from functools import cache

import dkim
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat


@cache
def private_key(algorithm="rsa"):
    return (
        rsa.generate_private_key(65537, 1024) if algorithm == "rsa" else ed25519.Ed25519PrivateKey.generate()
    )


@cache
def pem(algorithm="rsa"):
    form = PrivateFormat.TraditionalOpenSSL if algorithm == "rsa" else PrivateFormat.PKCS8
    return private_key(algorithm).private_bytes(Encoding.PEM, form, NoEncryption())


def rsa_record(public):
    return (
        "v=DKIM1; p="
        + base64.b64encode(public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).decode()
    )


def record(algorithm="rsa"):
    public = private_key(algorithm).public_key()
    if algorithm == "rsa":
        return rsa_record(public)
    return "v=DKIM1; k=ed25519; p=" + base64.b64encode(public.public_bytes_raw()).decode()


def records(*domains):
    """Each key is published under the name of its algorithm."""
    return {f"{kind}._domainkey.{domain}": record(kind) for domain in domains for kind in ("rsa", "ed25519")}


def sign(raw, domain="example.org", algorithm="rsa", **options):
    key = pem() if algorithm == "rsa" else base64.b64encode(private_key(algorithm).private_bytes_raw())
    options = {
        "signature_algorithm": f"{algorithm}-sha256".encode(),
        "canonicalize": (b"relaxed",) * 2,
        **options,
    }
    return dkim.sign(raw, algorithm.encode(), domain.encode(), key, **options) + raw


def dkimpy_verifies(raw, published, index=0):
    return dkim.DKIM(raw).verify(index, lambda name, timeout=0: published[name.decode().rstrip(".")].encode())


def seal(raw, domain, results):
    """Add a first ARC set, as a forwarder does."""
    raw = f"Authentication-Results: {domain}; {results}\r\n".encode() + raw
    fields = dkim.arc_sign(
        raw, b"rsa", domain.encode(), pem(), domain.encode(), include_headers=[b"from", b"subject"]
    )
    return b"".join(fields) + raw
