"""Builds Kafka's TLS and SASL configuration from Mien's settings."""

import ssl
from typing import Any

from faststream.kafka.security import parse_security
from faststream.security import BaseSecurity, SASLPlaintext, SASLScram256, SASLScram512

from mien_shared.infra.settings import Settings, SettingsError


def security_of(settings: Settings) -> BaseSecurity:
    context = _tls_context(settings) if settings.kafka_uses_tls else None
    if not (settings.kafka_username and settings.kafka_password):
        return BaseSecurity(context)
    credentials = (settings.kafka_username, settings.kafka_password.get_secret_value())
    match settings.kafka_sasl_mechanism:
        case "PLAIN":
            return SASLPlaintext(*credentials, context)
        case "SCRAM-SHA-256":
            return SASLScram256(*credentials, context)
        case "SCRAM-SHA-512":
            return SASLScram512(*credentials, context)


def client_options(settings: Settings) -> dict[str, Any]:
    """Returns the connection arguments for the aiokafka clients that FastStream does not own."""
    address = {"bootstrap_servers": list(settings.kafka_brokers), "client_id": "mien"}
    return address | parse_security(security_of(settings))


def _tls_context(settings: Settings) -> ssl.SSLContext:
    name = "MIEN_KAFKA_CA_FILE"
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            name = "MIEN_KAFKA_CERT_FILE and MIEN_KAFKA_KEY_FILE"
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except OSError as error:
        raise SettingsError(f"{name}: can't be read as PEM ({error.strerror})") from None
    return context
