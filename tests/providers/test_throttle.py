import asyncio
import threading

from misstep.models.client import Throttle
from tests.support.clients import Caller, serving
from tests.support.model_servers import faults_in_turn


def test_sixty_four_calls_are_in_flight_at_once_and_no_more():
    all_here = threading.Barrier(64, timeout=30)

    def reply(messages):
        all_here.wait()
        return "up"

    with serving(reply=reply, concurrency=64, retries=0, timeout=60) as caller:
        caller.ask_at_once(128)
    assert caller.server.most_in_flight == 64


def test_fewer_calls_are_in_flight_while_limited():
    with serving(fault=faults_in_turn("429", "429"), concurrency=8, delay=0.05) as caller:
        caller.ask()
        caller.ask_at_once(5)
    assert caller.server.most_in_flight <= 3


def test_a_closed_client_works_in_another_event_loop():
    with serving(concurrency=4) as caller:
        caller.ask_at_once(4)
        caller.run(caller.client.aclose())
        with asyncio.Runner() as runner:
            Caller(caller.client, runner, caller.server).ask_at_once(4)
            runner.run(caller.client.aclose())
    assert caller.server.answered == 8


def test_calls_that_fail_together_halve_the_limit_once_and_answers_restore_it():
    throttle = Throttle(16)
    for _ in range(16):
        throttle.slow_down(0, pause=0)
    assert throttle.limit == 8
    for ticket in range(1, 9):
        throttle.slow_down(ticket, pause=0)
    assert throttle.limit == 1
    for _ in range(500):
        throttle.speed_up()
    assert throttle.limit == 16


def test_a_cancelled_call_gives_its_place_to_the_next():
    throttle, served = Throttle(1), []

    async def call(name):
        async with throttle.slot():
            served.append(name)

    async def play():
        async with throttle.slot():
            admitted, waiting, last = (asyncio.create_task(call(name)) for name in ("admitted", "waiting", "last"))
            await asyncio.sleep(0)
            waiting.cancel()
        admitted.cancel()
        await asyncio.wait_for(last, 10)

    asyncio.run(play())
    assert served == ["last"]
