"""Metrics, logs, traces and readiness."""

import asyncio
import json
import re
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from mien import Client
from mien_learning import consumers
from mien_shared.infra.retries import UnavailableError
from tests.support import stack
from tests.support.harness import ADMIN_KEY, refusal
from tests.support.processes import free_port
from tests.support.served import served
from tests.support.waiting import PATIENCE, eventually

MONITORING = stack.ROOT / "deploy" / "monitoring"
PANELS = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
QUERIES = [panel["targets"][0]["expr"].replace("$__rate_interval", "5m") for panel in PANELS]


async def scraped(mien):
    families = text_string_to_metric_families((await mien.call("GET", "/metrics")).text)
    return {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.mark.both_modes
async def test_metrics_count_what_happened_and_have_all_that_is_asked_of_them(mien):
    await mien.create()
    before = await scraped(mien)
    vote = {"id": "f", "interaction_id": (await mien.api.decide("tutor")).interaction_id}
    for _ in range(2):
        await mien.api.feedback(**vote, rating="down")
    await mien.call("POST", "/api/feedback", {})
    await mien.produce("feedback.submitted", b"junk")
    await mien.learned_from(1)
    await mien.drained()
    after = await scraped(mien)
    for key in (
        ("mien_feedback_total", "negative", "user"),
        ("mien_decisions_total",),
        ("mien_reward_bucket", "0.1"),
        ("mien_policy_updates_total", "feedback"),
        ("mien_http_errors_total", "422"),
        ("mien_dead_letters",),
    ):
        assert after[key] - before.get(key, 0) == 1, key
    rules = yaml.safe_load((MONITORING / "rules.yml").read_text())["groups"][0]["rules"]
    asked = set(re.findall(r"(?:mien|process)_\w+", " ".join(QUERIES + [r["expr"] for r in rules])))
    assert asked - {name for name, *_ in after} == {"mien_consumer_lag"}  # which a rule records


async def test_prometheus_scrapes_it_and_runs_the_rules_and_the_dashboard(
    mien, processes, tmp_path
):
    stack.require()
    async with served(mien), httpx.AsyncClient(timeout=PATIENCE) as http:
        job = {"job_name": "mien", "authorization": {"credentials": await mien.key("app")}}
        job["static_configs"] = [{"targets": [mien.url.removeprefix("http://")]}]
        config = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}}
        config |= {"rule_files": [str(MONITORING / "rules.yml")], "scrape_configs": [job]}
        (tmp_path / "config.yml").write_text(json.dumps(config))
        address = f"127.0.0.1:{free_port()}"
        options = [f"--config.file={tmp_path}/config.yml", f"--storage.tsdb.path={tmp_path}/tsdb"]
        prometheus = processes.start(
            [stack.script.program("prometheus"), *options, f"--web.listen-address={address}"]
        )
        await eventually(lambda: "Server is ready" in prometheus.log.read_text())

        async def series_of(query):
            answer = await http.get(f"http://{address}/api/v1/query", params={"query": query})
            return answer.raise_for_status().json()["data"]["result"]

        await mien.create()
        await mien.api.feedback(agent_id="tutor", conversation_id="c", rating="up")
        await mien.call("GET", "/api/agents/nobody")
        await mien.produce("feedback.submitted", b"junk")
        for query in (*QUERIES, "mien_consumer_lag", 'ALERTS{alertname="MienDeadLetters"}'):
            await eventually(partial(series_of, query), pause=0.3)


async def test_a_consumer_that_makes_no_progress_is_not_ready_until_it_does(start, monkeypatch):
    async def fail(*_):
        raise UnavailableError("for a while")

    def readiness(status):
        return eventually(
            lambda: mien.call("GET", "/readyz"), lambda now: now.status_code == status
        )

    mien = await start(stall_seconds=0.2)
    with monkeypatch.context() as patch:
        patch.setattr(consumers, "ingest", fail)
        await mien.api.create_agent("tutor")
        assert "learning consumer" in refusal(await readiness(503), 503)
        assert (await scraped(mien))["mien_workers_in_trouble",] >= 1
    await readiness(200)


@pytest.fixture
def collector():
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = ExportTraceServiceRequest.FromString(
                self.rfile.read(int(self.headers["Content-Length"]))
            )
            for own in sent.resource_spans:
                (name,) = (
                    a.value.string_value for a in own.resource.attributes if a.key == "service.name"
                )
                spans.extend((name, span) for scope in own.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", spans
        server.shutdown()


@pytest.mark.distributed
async def test_a_trace_follows_a_vote_across_kafka_and_logs_are_json(
    processes, variables, collector
):
    url, spans = collector
    variables |= {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "MIEN_LOG_FORMAT": "json"}
    variables |= {"MIEN_POLICY_INTERVAL": "1"}  # so that a later transaction publishes
    running = [
        processes.mien("serve", name, variables=variables)
        for name in ("feedback", "learning", "agent")
    ]
    feedback, _, agent = [await process.ready() for process in running]
    client, trace_id, parent = Client(agent.url, ADMIN_KEY), "ab" * 16, "cd" * 8
    client.create_agent("tutor")
    httpx.post(
        f"{feedback.url}/api/feedback",
        json={"interactionId": client.decide("tutor").interaction_id, "rating": "up"},
        headers={
            "Authorization": f"Bearer {ADMIN_KEY}",
            "traceparent": f"00-{trace_id}-{parent}-01",
        },
        timeout=PATIENCE,
    ).raise_for_status()
    await eventually(lambda: client.get_agent("tutor").behavior_policy.feedback_count)
    for process in running:
        process.popen.terminate()
    for process in running:
        assert await asyncio.to_thread(process.popen.wait) == 0

    children, chain = {span.parent_span_id.hex(): (name, span) for name, span in spans}, []
    while parent in children:
        name, span = children[parent]
        chain.append((name, span.name, span.trace_id.hex()))
        parent = span.span_id.hex()
    assert chain == [
        ("mien-feedback", "accept feedback", trace_id),
        ("mien-learning", "learn from feedback", trace_id),
        ("mien-learning", "publish policy", trace_id),
        ("mien-agent", "serve policy", trace_id),
    ]
    lines = [json.loads(line) for line in agent.log.read_text().splitlines()]
    assert ("mien-agent", "info") in [(line["service"], line["level"]) for line in lines]
