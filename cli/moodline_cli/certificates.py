"""Generates TLS certificates for one installation, from a certificate authority whose key is then discarded."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LIFETIME = timedelta(days=3650)
PEM = serialization.Encoding.PEM


def _build_name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _build_alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def generate_certificate_files(hosts: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, bytes]]:
    """Yield (path, content) for the authority's certificate, and each server's certificate and key."""
    authority_key = ec.generate_private_key(ec.SECP256R1())

    def issue_certificate(subject: str, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        start = datetime.now(UTC) - timedelta(days=1)
        builder = x509.CertificateBuilder(
            _build_name("Moodline"),
            _build_name(subject),
            key.public_key(),
            x509.random_serial_number(),
            start,
            start + LIFETIME,
        )
        builder = builder.add_extension(x509.BasicConstraints(key is authority_key, None), critical=True)
        key_identifier = x509.SubjectKeyIdentifier.from_public_key(key.public_key())
        for extension in (
            key_identifier,
            x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()),
            *extensions,
        ):
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(PEM)

    unused = ("digital_signature", "content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
    other_unused = ("crl_sign", "encipher_only", "decipher_only")
    key_usage = x509.KeyUsage(key_cert_sign=True, **dict.fromkeys(unused + other_unused, False))
    yield "ca/ca.crt", issue_certificate("Moodline", authority_key, key_usage)
    for server, names in hosts.items():
        key = ec.generate_private_key(ec.SECP256R1())
        addresses = [*map(_build_alternative_name, dict.fromkeys(("localhost", "127.0.0.1", *names)))]
        yield f"{server}/public.crt", issue_certificate(server, key, x509.SubjectAlternativeName(addresses))
        yield (
            f"{server}/private.key",
            key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        )
