"""All that the signing key does: ids and tokens that need no look-up, and secrets at rest."""

import base64
import hashlib
import hmac
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import jwt
from cryptography.fernet import Fernet, InvalidToken

from mien.ids import issued_id, issuing_agent, new_id
from mien.models import Source
from mien_shared.problems import Problem

TOKEN_PREFIX = "mft_"


@dataclass(frozen=True, slots=True)
class TokenClaims:
    agent_id: str
    conversation_id: str
    user_id: str | None
    source: Source
    epoch: int = 0
    """Its agent's, when it was issued. See `grants.py`."""
    key_id: str | None = None
    """The stored key that asked for it."""


class Signer:
    def __init__(self, secret: str) -> None:
        self._token_key = hmac.digest(secret.encode(), b"feedback tokens", hashlib.sha256)
        self._id_key = hmac.digest(secret.encode(), b"issued ids", hashlib.sha256)
        lock_key = hmac.digest(secret.encode(), b"stored secrets", hashlib.sha256)
        self._lock = Fernet(base64.urlsafe_b64encode(lock_key))

    def lock(self, secret: str) -> str:
        """For storing, so that a copy of the database holds no provider's key."""
        return self._lock.encrypt(secret.encode()).decode()

    def unlock(self, locked: str) -> str | None:
        """None if it was locked under another signing key."""
        try:
            return self._lock.decrypt(locked).decode()
        except InvalidToken:
            return None

    def issue_id(self, kind: Literal["ix", "ep"], agent_id: str, conversation_id: str) -> str:
        """An interaction or episode id that names its agent and proves its conversation."""
        stem = new_id(kind)
        return issued_id(stem, self._sign(stem, agent_id, conversation_id), agent_id)

    def issued_in(self, target_id: str, agent_id: str, conversation_id: str) -> bool:
        if issuing_agent(target_id) != agent_id:
            return False
        kind, serial, seal, _ = target_id.split("_", 3)
        signature = self._sign(f"{kind}_{serial}", agent_id, conversation_id)
        return hmac.compare_digest(seal[: len(signature)], signature)

    def _sign(self, *parts: str) -> str:
        return hmac.digest(self._id_key, "\n".join(parts).encode(), hashlib.sha256)[:4].hex()

    def issue_token(self, claims: TokenClaims, expires: datetime) -> str:
        payload = {
            "agent": claims.agent_id,
            "conversation": claims.conversation_id,
            "user": claims.user_id,
            "source": claims.source,
            "epoch": claims.epoch,
            "key": claims.key_id,
            "exp": expires.timestamp(),
        }
        return TOKEN_PREFIX + jwt.encode(payload, self._token_key, "HS256")

    def read_token(self, token: str, now: datetime) -> TokenClaims:
        try:
            payload = jwt.decode(
                token.removeprefix(TOKEN_PREFIX),
                self._token_key,
                algorithms=["HS256"],
                options={"verify_exp": False, "require": ["exp"]},  # checked by Mien's clock, below
            )
        except jwt.InvalidTokenError:
            raise Problem(401, "Authorization: this feedback token is not one of Mien's") from None
        if payload["exp"] <= now.timestamp():
            raise Problem(401, "Authorization: this feedback token has expired; use a newer one")
        return TokenClaims(
            agent_id=payload["agent"],
            conversation_id=payload["conversation"],
            user_id=payload["user"],
            source=payload["source"],
            epoch=payload.get("epoch", 0),
            key_id=payload.get("key"),
        )
