"""Fixtures for a Mien that listens on a port, and a browser in which any error fails the test."""

import os

import pytest
from playwright.async_api import expect

from tests.support.browsers import WIDE, chromium, faults_of, find_chromium, settled
from tests.support.harness import ADMIN_KEY
from tests.support.processes import free_port
from tests.support.served import served
from tests.support.training import WITHOUT_TRAINER
from tests.support.waiting import PATIENCE

expect.set_options(timeout=PATIENCE * 1000 / 3)


@pytest.fixture
def chat_port():
    return free_port()


@pytest.fixture
async def mien(start, chat_port):
    origins = (f"http://127.0.0.1:{chat_port}",)
    async with served(await start(WITHOUT_TRAINER, allowed_origins=origins)) as mien:
        yield mien


@pytest.fixture
async def context(mien):
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs chromium on PATH, or CHROMIUM"
        )
    async with chromium() as browser:
        context = await browser.new_context(viewport=WIDE)
        faults = faults_of(context)
        yield context
        assert faults == []


@pytest.fixture
def console(mien, context):
    async def open_(path, key=ADMIN_KEY):
        page = await context.new_page()
        await page.goto(f"{mien.url}/#/{path}{'&' if '?' in path else '?'}key={key}")
        await settled(page)
        return page

    return open_
