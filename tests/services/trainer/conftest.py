"""Provides an agent with training turned on, and a tiny model to train."""

import httpx
import pytest

from tests.support.processes import free_port
from tests.support.stack import script
from tests.support.training import SMALL_MODEL, WITHOUT_TRAINER, PlayedTrainer
from tests.support.waiting import eventually


@pytest.fixture
async def mien(start):
    """Its jobs go to `trainer`, which the test plays."""
    return await start(WITHOUT_TRAINER)


@pytest.fixture
def trainer(mien):
    return PlayedTrainer(mien)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """SmolLM2's shape and tokenizer with a few random weights, where only the process matters."""
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, set_seed

    folder = tmp_path_factory.mktemp("tiny")
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "head_dim": 16}
    shape |= {"num_attention_heads": 4, "num_key_value_heads": 2}
    set_seed(0)
    AutoModelForCausalLM.from_config(
        AutoConfig.from_pretrained(SMALL_MODEL, **shape)
    ).save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMALL_MODEL).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def llama_server(processes):
    servers = []

    async def start(*options):
        port = free_port()
        address = [
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--ctx-size",
            "2048",
            "--threads",
            "1",
        ]
        server = processes.start(
            [script.program("llama-server"), *map(str, options), *address], port=port
        )

        servers.append(server)

        def is_up():
            assert server.popen.poll() is None, server.log.read_text()
            try:
                return httpx.get(f"{server.url}/health").is_success
            except httpx.TransportError:
                return False

        await eventually(is_up)
        return server

    yield start
    for server in servers:  # SIGKILL would leave a router's own children running
        server.popen.terminate()
        server.popen.wait(30)
