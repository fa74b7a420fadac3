"""Reads a job's examples, which are in TRL's conversational formats."""

import json
from pathlib import Path
from typing import Any

Chat = list[dict[str, str]]
Row = dict[str, Any]


def rows_in(path: Path, persona: str | None) -> list[Row]:
    """Reads a JSONL file and adds the persona, which the gateway leaves out of what it records."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
    return [row | {"prompt": with_persona(row["prompt"], persona)} for row in rows]


def with_persona(prompt: Chat, persona: str | None) -> Chat:
    if not persona:
        return prompt
    if prompt[0]["role"] != "system":
        return [{"role": "system", "content": persona}, *prompt]
    if persona in prompt[0]["content"]:
        return prompt
    return [{"role": "system", "content": f"{prompt[0]['content']}\n\n{persona}"}, *prompt[1:]]


def prompts_in(rows: list[Row]) -> list[Chat]:
    """Returns the distinct prompts, in order."""
    return list({json.dumps(row["prompt"]): row["prompt"] for row in rows}.values())


def text_in(row: Row, column: str) -> str:
    return str(row[column][-1]["content"])


def assistant_message(text: str) -> Chat:
    return [{"role": "assistant", "content": text}]
