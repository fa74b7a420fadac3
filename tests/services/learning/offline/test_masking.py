"""Tests that secrets and contact details are masked, and that ordinary text is kept."""

import pytest

from mien.models import ChoiceLog
from mien_learning.offline.datasets.masking import Masker

# Made up, and in pieces so that no scanner takes them for real.
KEYS = [
    "sk-" + "proj-" + "Ab3" * 12,
    "ghp" + "_" + "a1B2" * 9,
    "AKIA" + "ABCD2345" * 2,
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln",
    "0123456789abcdef" * 2,
    "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----",
]
PHONES = ["+1 (415) 555-0132", "415-555-0132", "(415) 555-0132", "020 7946 0958", "+4915112345678"]


@pytest.mark.parametrize(
    ("secret", "mask"),
    [
        *((key, "[KEY]") for key in KEYS),
        *((phone, "[PHONE]") for phone in PHONES),
        ("o'neil+a@mail.example.co.uk", "[EMAIL]"),
        ("zoë@bücher.example", "[EMAIL]"),
    ],
)
def test_it_is_masked_and_what_is_around_it_is_kept(secret, mask):
    assert Masker().text(f"Use {secret}, or ({secret}).") == f"Use {mask}, or ({mask})."


@pytest.mark.parametrize(
    ("said", "masked"),
    [
        ("My password: letmein. Keep it.", "My password: [KEY]. Keep it."),
        ("DB_PASSWORD=a1", "DB_PASSWORD=[KEY]"),
        ('{"passphrase": "correct horse", "n": 1}', '{"passphrase": "[KEY]", "n": 1}'),
    ],
)
def test_a_password_needs_no_shape(said, masked):
    assert Masker().text(said) == masked


def test_a_name_gives_away_what_has_no_shape():
    said = 'password: hunter2hunter2 and "api_key": "abc123def". Call me on 5550132999.'
    assert Masker().text(said) == 'password: [KEY] and "api_key": "[KEY]". Call me on [PHONE].'


@pytest.mark.parametrize(
    "text",
    [
        "On 2025-03-01 or 01.02.2025 at 09:30, 1,234,567 people paid 0.0123456789.",
        "123456789 * 987654321 - 100 200 300",
        "pip install sk-learn-is-a-library numpy@2.0 from 192.168.100.200",
        "The password is required, and the token is invalid. ISBN 978-3-16-148410-0",
    ],
)
def test_ordinary_text_is_kept(text):
    assert Masker().text(text) == text


def test_a_masked_choice_is_still_a_choice():
    ids = ["ada@example.com", "bob@example.com"]
    log = {
        "userId": "carol",
        "context": {"features": {"from": ids[0], "id": 7}},
        "candidates": [{"id": id_} for id_ in ids],
        "fallback": ids[:1],
        "chosen": [{"id": ids[1], "probability": 0.5}],
        "itemRewards": {ids[1]: 1},
        "reward": 1,
    }
    masked = ChoiceLog.model_validate(Masker().row(log))
    assert masked.places_of(masked.fallback + masked.chosen_ids) == [0, 1]
    assert not any(word in masked.model_dump_json() for word in ("example.com", "carol"))
