"""A throwaway certificate authority, and a certificate from it for loopback."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class Certificates:
    """PEM files in `folder`: `authority`, and the `certificate` and `key` of a server or client."""

    def __init__(self, folder: Path) -> None:
        self.authority = folder / "authority.pem"
        self.certificate = folder / "certificate.pem"
        self.key = folder / "key.pem"
        signer, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        issuer = x509.Name.from_rfc4514_string("CN=Test authority")

        def issue(subject: x509.Name, key: ec.EllipticCurvePrivateKey, use: x509.ExtensionType):
            now, day = datetime.now(UTC), timedelta(days=1)
            serial = x509.random_serial_number()
            draft = x509.CertificateBuilder(
                issuer, subject, key.public_key(), serial, now - day, now + day
            )
            signed = draft.add_extension(use, critical=False).sign(signer, hashes.SHA256())
            return signed.public_bytes(PEM)

        names = [x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))]
        subject = x509.Name.from_rfc4514_string("CN=localhost")
        self.authority.write_bytes(issue(issuer, signer, x509.BasicConstraints(True, None)))
        self.certificate.write_bytes(issue(subject, key, x509.SubjectAlternativeName(names)))
        plain = serialization.NoEncryption()
        self.key.write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, plain))

    def server(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context
