"""Mien says so when it can't do its job, and says it briefly."""

import asyncio
import io
import logging
import resource
from contextlib import closing, suppress
from urllib.parse import urlsplit

import httpx
import pytest
from pydantic import SecretStr

from mien_cli.logs import SummarizingHandler
from mien_shared.infra.auth.keys import KEYS
from mien_shared.infra.retries import UnavailableError
from mien_shared.infra.store.protocol import Write
from tests.support.chats import user
from tests.support.harness import ADMIN_KEY, refusal
from tests.support.processes import free_port, run_mien
from tests.support.waiting import eventually


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit a file's size")
async def test_a_full_disk_shows_in_readiness_status_and_audit(processes, variables, settings):
    up = await processes.mien("up", variables=variables).ready()
    variables |= {"MIEN_URL": up.url, "MIEN_KEY": ADMIN_KEY}
    http = httpx.AsyncClient(base_url=up.url, headers={"Authorization": f"Bearer {ADMIN_KEY}"})
    await http.post("/api/agents", json={"id": "tutor"})
    size = (settings.data_dir / "mien.db-wal").stat().st_size
    resource.prlimit(up.popen.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
    await eventually(
        lambda: http.post("/api/agents/tutor/decisions"), lambda one: one.status_code == 503
    )

    assert "takes no writes" in refusal(await http.get("/readyz"), 503)
    assert "mien_store_writable 0" in (await http.get("/metrics")).text
    for command in ("status", "audit"):
        done = await asyncio.to_thread(run_mien, command, variables=variables)
        assert (done.returncode, "takes no writes" in done.stdout) == (1, True)

    resource.prlimit(up.popen.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    await up.ready()
    assert (await asyncio.to_thread(run_mien, "status", variables=variables)).returncode == 0


@pytest.mark.distributed
async def test_a_silent_mongodb_is_given_up_on_by_miens_own_deadline(start, settings, monkeypatch):
    address, passing = urlsplit(settings.mongo_url.get_secret_value()), asyncio.Event()

    async def pipe(reader, writer):
        with closing(writer), suppress(ConnectionError):
            while data := await reader.read(2**16):
                await passing.wait()
                writer.write(data)

    async def relay(reader, writer):
        from_server, to_server = await asyncio.open_connection(address.hostname, address.port)
        await asyncio.gather(pipe(reader, to_server), pipe(from_server, writer))

    passing.set()
    proxy = await asyncio.start_server(relay, "127.0.0.1")
    port = proxy.sockets[0].getsockname()[1]
    url = f"mongodb://127.0.0.1:{port}{address.path}?directConnection=true"
    mien = await start(["feedback"], mongo_url=SecretStr(url))
    store, vote = mien.runtime.store, {"agentId": "tutor", "interactionId": "i", "rating": "up"}
    with monkeypatch.context() as patch:
        patch.setattr("mien_shared.infra.store.mongo._SECONDS_TO_ANSWER", 0.3)
        patch.setattr("mien_shared.infra.store.mongo._REST_SECONDS", 0)
        passing.clear()
        for operation in (
            store.get_many(KEYS, ["k"]),
            store.scan(KEYS, "id", ("", "z"), 1),
            store.commit([Write(KEYS, "k", 1, None, {})], []),
        ):
            with pytest.raises(UnavailableError, match=r"no answer in 0\.3 s"):
                await operation
        refusal(await mien.call("POST", "/api/feedback", vote), 503)
        passing.set()
    await eventually(lambda: mien.call("POST", "/api/feedback", vote), lambda one: one.is_success)
    proxy.close()


async def test_a_provider_that_is_down_takes_two_lines_of_the_log(processes, variables):
    down = {"MIEN_LLM_URL": f"http://127.0.0.1:{free_port()}/v1", "MIEN_LLM_MODEL": "small"}
    up = await processes.mien("up", variables=variables | down).ready()
    http = httpx.AsyncClient(base_url=up.url, headers={"Authorization": f"Bearer {ADMIN_KEY}"})
    await http.post("/api/agents", json={"id": "tutor"})
    for _ in range(50):
        await http.post("/v1/chat/completions", json={"model": "tutor", "messages": [user("Hi")]})
    up.popen.terminate()
    await asyncio.to_thread(up.popen.wait)
    first, summary = [
        line for line in up.log.read_text().splitlines() if "provider default" in line
    ]
    assert (first.endswith("can't be reached"), "49 more times" in summary) == (True, True)


def test_a_warning_is_summarized_while_it_lasts_and_written_again_after_a_rest():
    handler, log = SummarizingHandler(stream := io.StringIO()), logging.Logger("test")
    log.addHandler(handler)
    for minute in ("aaab", "aa", "", "a"):
        for warning in minute:
            log.warning(warning)
        handler.summarize()
    repeats = "a (2 more times in the last minute)"
    assert stream.getvalue().splitlines() == ["a", "b", repeats, repeats, "a"]
