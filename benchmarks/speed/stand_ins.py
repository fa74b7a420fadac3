"""Serves a bare route that only validates a vote, and a provider that takes 20 ms."""

import asyncio
import sys
from typing import Any

import uvicorn
from fastapi import FastAPI

from mien.models import Accepted, Feedback

app = FastAPI()


@app.post("/api/feedback", status_code=202)
async def send_feedback(feedback: Feedback) -> Accepted:
    return Accepted(id=feedback.id or "fb")


@app.post("/v1/chat/completions")
async def complete_chat() -> dict[str, Any]:
    await asyncio.sleep(0.02)
    message = {"role": "assistant", "content": "A sum of terms."}
    return {
        "id": "c",
        "object": "chat.completion",
        "created": 0,
        "model": "small",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 5, "total_tokens": 14},
    }


@app.get("/readyz")
async def ready() -> None:
    return None


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), access_log=False, log_level="warning")
