# SPDX-License-Identifier: MIT
"""Servers, clients and queue groups."""

import asyncio
import errno
import os
import select
import signal
import threading
import time

import numpy
import pytest
from concurrency import run_in_child, start_blocking_call, start_thread, wait_until_blocked
from waiting import TIMEOUT_S

import topicdev
from topicdev import JSON, Client, ClosedError, Server, ServerError, Subscriber

LARGE_SIZE = 100_000


@pytest.fixture
def server(domain):
    with Server("s", max_size=1 << 20) as test_server:
        yield test_server


@pytest.fixture
def client(server):
    with Client("s") as test_client:
        yield test_client


def load_service(tmp_path, text, **options):
    (tmp_path / "Test.srv").write_text(text)
    return topicdev.load_srv(tmp_path / "Test.srv", **options)


def get_errno(function, *arguments):
    with pytest.raises(OSError) as raised:
        function(*arguments)
    return raised.value.errno


def test_a_request_describes_its_caller(server, client):
    start_ns = time.monotonic_ns()
    call = client.start_call(b"ping", TIMEOUT_S)
    assert select.select([server], [], [], TIMEOUT_S)[0]
    request = server.receive(0)
    assert (request.data, request.pid, request.uid) == (b"ping", os.getpid(), os.getuid())
    assert request.client == client.status().id and client.status().client
    assert start_ns <= request.call_time_ns <= time.monotonic_ns()
    assert request.deadline_ns >= start_ns + TIMEOUT_S * 10**9
    assert request.is_awaited() and client.try_receive() is None and server.try_receive() is None
    with pytest.raises(TypeError):
        request.reply("not bytes")
    assert request.reply(b"pong") is True and not request.is_open
    with pytest.raises(ClosedError, match="already ended"):
        request.reply(b"again")
    assert select.select([client], [], [], TIMEOUT_S)[0]
    assert client.receive(0) is call
    assert (call.result().data, call.result().sequence) == (b"pong", call.id)
    assert server.describe().service and server.get_peers().present == client.wait_server(0) == 1


def test_serve_refuses_a_coroutine_function(server):
    async def handle(request):
        return request.data

    with pytest.raises(TypeError, match="serve_async"):
        server.serve(handle)


def test_each_failure_has_its_own_exception(server, client):
    with pytest.raises(ConnectionRefusedError):
        client.call(b"", 0.01)
    with pytest.raises(TimeoutError):
        server.receive(0)

    call = client.start_call(b"")
    server.receive().reply_error("no route\n\udc80")
    with pytest.raises(ServerError, match="no route") as raised:
        call.result()
    assert (raised.value.text, raised.value.errno) == ("no route\n\\udc80", errno.EREMOTEIO)

    timeout_s = 0.05
    while True:
        call = client.start_call(b"", timeout_s)
        if request := server.try_receive():
            break
        timeout_s *= 2
    with pytest.raises(TimeoutError):
        call.result()
    assert not request.is_awaited() and request.reply(b"late") is False

    call = client.start_call(b"")
    request = server.receive()
    call.cancel()
    assert get_errno(call.result) == errno.ECANCELED and not request.is_awaited()
    call.cancel()

    call = client.start_call(b"")
    assert get_errno(server.receive().reply, bytes(2 << 20)) == errno.EMSGSIZE
    assert get_errno(call.result) == errno.EREMOTEIO


@pytest.mark.parametrize("size", [1, LARGE_SIZE])
def test_an_unanswered_request_never_leaves_the_caller_waiting(server, client, size):
    calls = [client.start_call(bytes(size)) for _ in range(4)]
    server.receive()
    with pytest.raises(ConnectionResetError):
        calls[0].result()
    with pytest.raises(KeyError), server.receive():
        raise KeyError("map")
    with pytest.raises(ServerError, match="KeyError: 'map'"):
        calls[1].result()
    kept = server.receive()
    server.close()
    assert get_errno(calls[2].result) == (errno.EREMOTEIO if kept.in_place else errno.ECONNRESET)
    assert get_errno(calls[3].result) == errno.ECONNREFUSED
    with pytest.raises(ClosedError, match="server"):
        kept.reply(b"")
    assert kept.data == bytes(size)


def test_the_death_of_a_server_ends_its_calls():
    with Client("s") as client:
        call = client.start_call(b"")

        def take_and_die():
            request = Server("s").receive(TIMEOUT_S)
            os.kill(os.getpid(), signal.SIGKILL)
            return request

        assert run_in_child(take_and_die) == -signal.SIGKILL
        with pytest.raises(ConnectionResetError):
            call.result()


def test_any_number_of_requests_and_replies_stay_readable(server, client):
    views = []
    for index in range(80):
        call = client.start_call(bytes([index]) * 5000)
        request = server.receive()
        request.reply(request.data)
        views.append((request.data, call.result().data))
    assert views[0][0].obj.in_place and views[0][1].obj.in_place
    assert not views[-1][0].obj.in_place and not views[-1][1].obj.in_place

    def check_views():
        for index, (request_view, reply_view) in enumerate(views):
            assert request_view == reply_view == bytes([index]) * 5000

    call = client.start_call(b"")
    inherited = [server.receive()]
    assert run_in_child(lambda: (check_views(), inherited.clear())) == 0
    assert inherited[0].reply(b"parent") and call.result().data == b"parent"
    server.close()
    client.close()
    check_views()


def test_loans_in_both_directions(server, client):
    loan = client.loan(LARGE_SIZE)
    loan.data[:] = b"q" * LARGE_SIZE
    reply = start_thread(lambda: loan.commit(LARGE_SIZE - 1, TIMEOUT_S))
    request = server.receive(TIMEOUT_S)
    assert request.in_place and request.data == b"q" * (LARGE_SIZE - 1)
    with pytest.raises(ValueError, match="not borrowed from"):
        request.reply(client.loan(1))
    with request.loan_array((2, LARGE_SIZE)) as array:
        array[:] = 7
    assert reply.result(TIMEOUT_S).data == b"\7" * 2 * LARGE_SIZE and array.size == 0
    with pytest.raises(ClosedError):
        client.call(loan)

    with Client("s", max_calls=1) as limited:
        limited.loan(1).cancel()
        loan = limited.loan(1)
        assert get_errno(limited.start_call, b"") == errno.ENOBUFS


def test_a_view_that_outlives_a_loan_changes_no_payload(server, client):
    loan = client.loan(LARGE_SIZE, initialize=True)
    request_view = loan.data[:]
    call = client.start_call(loan)
    request = server.receive()
    loan = request.loan(LARGE_SIZE, initialize=True)
    reply_view = loan.data[:]
    request.reply(loan)
    payloads = [request.data, call.result().data]
    for _ in range(3):
        call = client.start_call(bytes(LARGE_SIZE))
        later = server.receive()
        later.reply(bytes(LARGE_SIZE))
        payloads += [later.data, call.result().data]
    request_view[:] = reply_view[:] = b"x" * LARGE_SIZE
    assert [payload == bytes(LARGE_SIZE) for payload in payloads] == [True] * 8


def test_srv_types(tmp_path):
    text = "int32 x 5\n---\nstring name\nuint8[] data\n"
    service_type = load_service(tmp_path, text)
    with (
        Client("s") as untyped,
        Client("s", type=load_service(tmp_path, text, encoding="cdr")) as cdr_client,
    ):
        with pytest.raises(ConnectionRefusedError, match="no server"):
            untyped.call({"x": 1}, 0.01)
        early_reply = start_blocking_call(lambda: untyped.call({"x": 1}, TIMEOUT_S))
        with Server("s", type=service_type) as server, Server("s") as adopting:
            assert adopting.type == topicdev.split_service_type(server.describe().type)
            start_thread(lambda: server.serve(lambda r: {"name": "n", "data": [r.value.x]}))
            assert early_reply.result(TIMEOUT_S).value.data.tolist() == [1]
            assert cdr_client.call({"x": 2}).value.data.tolist() == [2]
            assert untyped.loan().commit().value.data.tolist() == [5]
            server.close()

            call = untyped.start_call(service_type.Request())
            template = adopting.type.Response(name="frame")
            with adopting.receive().loan_field(template, "data", LARGE_SIZE) as data:
                data[:] = 3
            assert numpy.asarray(call.result().value.data).sum() == 3 * LARGE_SIZE
            assert get_errno(lambda: Client("s", type=JSON)) == errno.EPROTOTYPE


def test_an_untyped_client_follows_a_replaced_service():
    from google.protobuf.duration_pb2 import Duration

    with Client("s", weak=True) as client:
        with Server("s", type=JSON) as server:
            call = client.start_call("a")
            server.receive().reply([1])
            assert call.result().value == [1]
        with Server("s", type=(topicdev.TEXT, Duration), replace=True) as server:
            call = client.start_call("bc")
            request = server.receive(TIMEOUT_S)
            request.reply(Duration(seconds=request.size))
            assert call.result().value.seconds == 2


def test_invalid_options_are_refused():
    for options in ({"qos": "sensor"}, {"reply_type": JSON}, {"type": (JSON,)}, {"type": 1}):
        for endpoint_class in (Server, Client):
            with pytest.raises(TypeError):
                endpoint_class("s", **options)


def test_serve_survives_every_failure_of_its_handler(caplog):
    deferred = []

    def handle(request):
        match request.value:
            case "raise":
                raise EOFError("empty")
            case "unencodable":
                return object()
            case "oversized":
                return "x" * 2000
            case "defer":
                request.defer()
                deferred.append(request)
            case "echo":
                return "echo"
        return None

    with Server("s", type=JSON, max_size=1000) as server, Client("s") as client:
        serving = start_thread(lambda: server.serve(handle))
        call = client.start_call("defer")
        for value, text in ("raise", "EOFError: empty"), ("unencodable", "TypeError"):
            with pytest.raises(ServerError, match=text):
                client.call(value)
        assert get_errno(client.call, "oversized") == errno.EREMOTEIO
        assert get_errno(client.call, "ignore") == errno.ECONNRESET
        assert [client.call("echo").value for _ in range(3)] == ["echo"] * 3
        deferred[0].reply(None)
        assert call.result().value is None
        server.shutdown()
        assert serving.result(TIMEOUT_S) is None
    assert len(caplog.records) == 3


def test_ctrl_c_cancels_a_call(server, client):
    def interrupt_after_receiving():
        request = server.receive(TIMEOUT_S)
        wait_until_blocked(threading.main_thread())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return request

    original_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            taken = start_thread(interrupt_after_receiving)
            client.call(b"")
    finally:
        signal.signal(signal.SIGINT, original_handler)
    assert not taken.result(TIMEOUT_S).is_awaited()


def test_threads_share_a_client_and_a_server(server, client):
    def make_calls(prefix):
        for index in range(10):
            payload = bytes([prefix, index])
            reply = client.call(payload) if index % 2 else client.start_call(payload).result()
            assert reply.data == payload

    servers = [start_thread(lambda: server.serve(lambda request: request.data)) for _ in range(2)]
    for caller in [start_thread(lambda prefix=prefix: make_calls(prefix)) for prefix in range(4)]:
        caller.result(TIMEOUT_S)
    server.close()
    assert [thread.result(TIMEOUT_S) for thread in servers] == [None, None]


def test_closing_a_client_wakes_its_threads():
    client = Client("s")
    call = client.start_call(b"")
    functions = (lambda: client.call(b""), call.result, client.wait_server)
    threads = [start_thread(function) for function in functions]
    wait_until_blocked(threads[0].thread)
    client.close()
    for thread in threads:
        assert isinstance(thread.exception(TIMEOUT_S), ClosedError)


def test_node_callbacks(node):
    log = []

    def log_outcome(call):
        try:
            log.append(call.result().value)
        except OSError as error:
            log.append(error.errno)

    def divide(request):
        return None if request.value is None else 6 // request.value

    client = node.connect("s", type=JSON, on_peer=lambda *change: log.append(change))
    server = node.serve("s", divide, type=JSON)
    assert server.status().node == client.status().node == "tester"
    for value in 2, 0, None:
        client.start_call(value, on_done=log_outcome)
    while len(log) < 4:
        assert node.spin_once(TIMEOUT_S)
    assert log == [("joined", 1), 3, errno.EREMOTEIO, errno.ECONNRESET]
    server.close()
    node.spin_once(TIMEOUT_S)
    assert log[-1] == ("left", 0)
    node.close()
    assert client.closed


def test_asyncio():
    started = asyncio.Queue()

    async def handle(request):
        if request.value == "hang":
            started.put_nowait(request)
            await asyncio.Event().wait()
        await asyncio.sleep(0)
        return 60 // request.value

    async def run_test(client):
        with pytest.raises(TimeoutError):
            await client.wait_server_async(0.01)
        with pytest.raises(ConnectionRefusedError):
            await client.call_async(1, 0.01)
        early_call = asyncio.create_task(client.call_async(1))
        await asyncio.sleep(0)
        with Server("s", type=JSON) as server:
            serving = asyncio.create_task(server.serve_async(handle))
            assert (await early_call).value == 60
            for _ in range(3):
                task = asyncio.create_task(client.call_async("hang"))
                request = await started.get()
                task.cancel()
                await asyncio.wait([task])
                assert not request.is_awaited()
            replies = await asyncio.gather(*map(client.call_async, range(1, 7)))
            assert [reply.value for reply in replies] == [60, 30, 20, 15, 12, 10]
            with pytest.raises(ServerError, match="ZeroDivisionError"):
                await client.call_async(0)

            task = asyncio.create_task(client.call_async("hang"))
            await started.get()
            serving.cancel()
            with pytest.raises(ConnectionResetError):
                await task

            task = asyncio.create_task(client.call_async(1))
            request = await server.receive_async()
            client.close()
            with pytest.raises(ClosedError):
                await task

    with Client("s", max_calls=2) as client:
        asyncio.run(asyncio.wait_for(run_test(client), TIMEOUT_S))


def test_a_queue_group_shares_messages(pub, sub):
    with Subscriber("t", queue_group="g") as first, Subscriber("t", queue_group="g") as second:
        pub.publish_batch([b"a", b"b", b"c"])
        assert [msg.data for msg in first.receive_batch()] == [b"a"]
        first.close()
        assert [second.receive(0).data for _ in range(2)] == [b"b", b"c"]
        totals = second.queue_group_status()
        assert totals.group and totals.received == 3 and second.status().group_id == totals.id
    assert len(sub.receive_batch()) == 3
    assert get_errno(sub.queue_group_status) == errno.EINVAL
