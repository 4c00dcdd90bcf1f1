import asyncio

import pytest
from worker_probe import freeze, is_busy, is_reaped, wait_until, worker_pid

import diceql
from diceql import AsyncIsolatedSession, EvaluationError, LimitError, Limits


def test_calls_answer_in_order_and_closing_ends_the_worker():
    async def main():
        async with AsyncIsolatedSession(variables={"n": 2}) as session:
            _, total, roll, definitions = await asyncio.gather(
                session.run("x = n d6"), session.evaluate("x"), session.roll("x", seed=1), session.definitions()
            )
        assert total == diceql.evaluate("2d6")
        assert roll.value == diceql.roll("2d6", seed=1).value
        assert [definition.text for definition in definitions] == ["x = n d6"]
        assert is_reaped(worker_pid(session))
        with pytest.raises(EvaluationError, match="closed"):
            await session.run("d6")

    asyncio.run(main())


def test_cancelling_kills_the_work_and_changes_nothing():
    async def main():
        async with AsyncIsolatedSession() as session:
            await session.run("x = 1")
            pid = freeze(session)
            running = asyncio.create_task(session.run("x = 2"))
            queued = asyncio.create_task(session.run("x = 3"))
            await asyncio.to_thread(wait_until, lambda: is_busy(session))
            queued.cancel()
            running.cancel()
            await asyncio.wait([running, queued])
            assert running.cancelled() and queued.cancelled()
            assert (await session.evaluate("x")).value == 1
            assert is_reaped(pid)

    asyncio.run(main())


def test_a_call_cancelled_just_after_its_work_ended_changes_nothing():
    async def main():
        async with AsyncIsolatedSession() as session:
            await session.run("x = 1")
            call = asyncio.create_task(session.run("x = 2"))
            await asyncio.sleep(0)
            session._waiter.submit(int).result()  # holds the loop until the worker has answered
            call.cancel()
            await asyncio.wait([call])
            assert call.cancelled()
            assert (await session.evaluate("x")).value == 1

    asyncio.run(main())


def test_the_deadline_holds():
    async def main():
        async with AsyncIsolatedSession() as session:
            await session.run("x = d4")
            freeze(session)
            with pytest.raises(LimitError, match="time limit"):
                await session.run("x", limits=Limits(seconds=0.05))
            assert await session.evaluate("x") == diceql.evaluate("d4")

    asyncio.run(main())


def test_overrides():
    async def asked():
        async with diceql.AsyncIsolatedSession(overrides={"a": 2}) as session:
            first = await session.evaluate("a = 1; b = 1; 10 * a + b")
            return first.value, (await session.copy().roll("10 * a + b", overrides={"b": 3})).value

    assert asyncio.run(asked()) == (21, 23)
