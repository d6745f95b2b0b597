"""The playground's server. It answers only its own page, on the loopback address."""

import asyncio
import json
import os
import secrets
import socket
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web

from arc_tasks import InputError
from arc_tasks.checks import member
from arc_tasks.parsing import parse_json
from arclab.methods.traces import explained, trace_of
from arclab.pages.rendering import render
from arclab.pages.task_page import examples_of
from arclab.play import puzzles
from arclab.play.puzzles import Puzzle
from program_search import OPERATIONS, ProgramError

HOST = "127.0.0.1"
_REPORT_BYTES = 1 << 24


def serve(listener: socket.socket, name: str, puzzle: Puzzle) -> None:
    """Until it is interrupted. The page begins with this puzzle, if it has a name or is the only one."""
    playground = _Playground(listener.getsockname()[1], name, puzzle)
    app = web.Application(middlewares=[playground.guard], client_max_size=puzzles.MOST_BYTES)
    posts = {"/open": _open, "/read": _read, "/trace": playground.trace}
    app.add_routes(
        [
            web.get("/", playground.page),
            web.get("/solve", playground.solve),
            *map(web.post, posts, posts.values()),
        ]
    )
    app.on_shutdown.append(playground.stop)
    web.run_app(app, sock=listener, print=None, access_log=None, shutdown_timeout=1)


async def _open(request: web.Request) -> web.Response:
    return web.json_response(
        puzzles.public(str(member(parse_json(await request.read()), "id", "the request"))).to_json()
    )


async def _read(request: web.Request) -> web.Response:
    return web.json_response(Puzzle.of(parse_json(await request.read())).to_json())


def _traced(sent: Any) -> dict[str, Any]:
    puzzle, program = Puzzle.of(member(sent, "task", "the request")), puzzles.program_of(sent.get("program"))
    if program.has_holes:
        return {"verdict": "The program has a ?, which the search can fill.", "html": ""}
    trace, shown = explained(trace_of(program, puzzle.task), ""), puzzle.task.demonstrations
    ends = (grids[-1] if len(grids) == len(trace.lines) else None for grids in trace.grids)
    right = sum(end == each.output for each, end in zip(shown, ends, strict=False))
    examples = examples_of(*puzzle)
    stopped = (
        given
        for (_, given, _), grids in zip(examples, trace.grids, strict=True)
        if len(grids) < len(trace.lines)
    )
    fault = next((f" On an input, {program.attempt(given)[1]}." for given in stopped), "")
    html = render("trace.html", trace=trace, examples=examples).decode()
    return {
        "verdict": f"{right} of {len(shown)} demonstrations right, in {program.bits} bits.{fault}",
        "html": html,
    }


class _Playground:
    def __init__(self, port: int, name: str, puzzle: Puzzle) -> None:
        self._hosts = {f"{host}:{port}" if port != 80 else host for host in (HOST, "localhost")}
        self._first = {"name": name, "task": puzzle.to_json(), "launch": secrets.token_hex(8)}
        self._tracer = ThreadPoolExecutor(1)
        self._solving: web.WebSocketResponse | None = None

    @web.middleware
    async def guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        """Another site's page can send requests here, or have its own name resolve to this address."""
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        is_ours = origin == f"http://{host}" if origin or request.path != "/" else True
        if (
            host not in self._hosts
            or not is_ours
            or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        ):
            return web.json_response({"error": "the playground answers only its own page"}, status=403)
        try:
            return await handler(request)
        except InputError as error:
            return web.json_response(_fault(error), status=400)
        except web.HTTPRequestEntityTooLarge:
            return web.json_response(
                {"error": f"the playground takes up to {puzzles.MOST_BYTES:,} bytes"}, status=413
            )

    async def page(self, _: web.Request) -> web.Response:
        html = render("play.html", first=self._first, limits=puzzles, operations=OPERATIONS.values())
        return web.Response(
            body=html,
            content_type="text/html",
            headers={"X-Frame-Options": "DENY", "Cache-Control": "no-store"},
        )

    async def trace(self, request: web.Request) -> web.Response:
        sent = parse_json(await request.read())
        return web.json_response(
            await asyncio.get_running_loop().run_in_executor(self._tracer, _traced, sent)
        )

    async def stop(self, _: object = None) -> None:
        if self._solving is not None:
            await self._solving.close()

    async def solve(self, request: web.Request) -> web.WebSocketResponse:
        """One puzzle at a time. Its process lives for as long as the page keeps the socket open."""
        page = web.WebSocketResponse(max_msg_size=puzzles.MOST_BYTES)
        await page.prepare(request)
        earlier, self._solving = self._solving, page
        if earlier is not None:
            await earlier.close()
        if (message := await page.receive()).type == WSMsgType.TEXT:
            try:
                await _solve(page, parse_json(message.data))
            except InputError as error:
                await page.send_json(_fault(error))
        await page.close()
        return page


async def _solve(page: web.WebSocketResponse, sent: Any) -> None:
    task = Puzzle.of(member(sent, "task", "the request")).to_json()
    start = None if sent.get("start") is None else str(puzzles.program_of(sent["start"]))
    pipe, environment = asyncio.subprocess.PIPE, os.environ | {"OMP_NUM_THREADS": "1"}
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",
        "-m",
        "arclab.play.solving",
        stdin=pipe,
        stdout=pipe,
        env=environment,
        limit=_REPORT_BYTES,
        start_new_session=True,
    )
    orders, reports = process.stdin, process.stdout
    assert orders is not None
    assert reports is not None

    async def relay() -> None:
        with suppress(ConnectionError):
            async for line in reports:
                await page.send_str(line.decode())
            if await process.wait():
                await page.send_json({"error": "the solver failed; the terminal has the cause"})
            await page.close()

    relaying = asyncio.create_task(relay())
    try:
        orders.write(json.dumps({"task": task, "start": start}).encode() + b"\n")
        async for _ in page:
            orders.write(b"networks\n")
    finally:
        relaying.cancel()
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def _fault(error: InputError) -> dict[str, Any]:
    place = {"line": error.line, "column": error.column} if isinstance(error, ProgramError) else {}
    return {"error": str(error), **place}
