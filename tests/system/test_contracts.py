"""The OpenAPI and AsyncAPI documents, against what Mien does."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from aiokafka import AIOKafkaConsumer

from mien import AsyncClient
from tests.support.harness import ADMIN_KEY
from tests.support.maintenance import erased, lived_in
from tests.support.stack import ROOT
from tests.support.waiting import eventually

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "3")
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance,ignored_auth"
)
# These make Mien call an address that the request gives.
CALLING_OUT = "^/api/(providers/|learning/webhook)"


@pytest.mark.skipif(not os.environ.get("CI"), reason="takes minutes: set CI=true")
async def test_schemathesis_finds_nothing(processes, variables, tmp_path):
    up = await processes.mien("up", variables=variables | {"MIEN_DAILY_JOBS": "0"}).ready()
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"path.agentId" = "tutor"\n'
        '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "4xx", "503"]\n'
    )
    api = AsyncClient(up.url, ADMIN_KEY)
    await api.create_agent("tutor")
    await lived_in(api, rounds=1)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{up.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {ADMIN_KEY}", "--checks", CHECKS]
    command += ["--exclude-path-regex", CALLING_OUT, "--exclude-operation-id", "delete_agent"]
    command += ["--max-examples", EXAMPLES, "--seed", "1", "--phases", "fuzzing", "--no-shrink"]
    command += ["--suppress-health-check", "all", "--request-timeout", "90"]
    done = await asyncio.to_thread(
        subprocess.run, command, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    await up.ready()


@pytest.mark.distributed
async def test_real_events_fit_the_asyncapi_document(mien, settings):
    document = (await mien.call("GET", "/asyncapi.json", key=None)).json()
    schemas = {
        channel["address"]: channel["messages"]["event"]["payload"]
        for channel in document["channels"].values()
    }
    await mien.create()
    await lived_in(mien.api, rounds=1)
    await mien.produce("agent.updated", b"junk")
    seen, brokers = set(), list(settings.kafka_brokers)
    async with AIOKafkaConsumer(
        *schemas, bootstrap_servers=brokers, auto_offset_reset="earliest"
    ) as kafka:
        while len(seen) < 8:
            record = await asyncio.wait_for(kafka.getone(), 90)
            if record.value != b"junk":
                schema = {"allOf": [schemas[record.topic]], "components": document["components"]}
                jsonschema.Draft7Validator(schema).validate(json.loads(record.value))
                seen.add(record.topic)


@pytest.mark.distributed
async def test_the_outside_producer_and_consumer(mien, processes, variables):
    await mien.create()
    examples = ROOT / "examples" / "events"
    follower = processes.start([sys.executable, examples / "follow_policies.py"], variables)
    reply = (await mien.api.decide("tutor")).interaction_id
    processes.start(
        [sys.executable, examples / "send_feedback.py", "tutor", reply, "up"], variables
    )
    version = (await mien.learned_from(1)).version
    await eventually(lambda: f"tutor v{version} " in follower.log.read_text())
    await erased(mien.api, agent_id="tutor")
    await eventually(lambda: "tutor was erased" in follower.log.read_text())
