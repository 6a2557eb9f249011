"""Makes moto behave like a distant cloud: slow to answer, and throttled for each API action.

Replies to reads are remembered until the next write, so that moto's own processor time stays out of a second plan.
S3 names no action in its requests, so each counts as a write and none is remembered.
"""

import asyncio
import contextlib
import math
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import relay
from relay import Request

READ = re.compile(r"[\w-]+:(Get|List|Describe)")
EC2_REFUSAL = (503, "<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>")
QUERY_REFUSAL = (400, "<ErrorResponse><Error><Code>Throttling</Code></Error></ErrorResponse>")
JSON_REFUSAL = (400, '{"__type":"ThrottlingException"}')
REFUSALS = {"ec2": EC2_REFUSAL, "iam": QUERY_REFUSAL, "sns": QUERY_REFUSAL, "sts": QUERY_REFUSAL}


@dataclass(frozen=True)
class Conditions:
    latency: float = 0  # the least seconds that a reply takes
    burst: float = math.inf  # the tokens that each action's bucket holds
    rate: float = math.inf  # the tokens that it gains in a second


class Traffic:
    """The buckets and the counts of one command."""

    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.buckets: dict[str, tuple[float, float]] = {}
        self.served: Counter[str] = Counter()
        self.throttled = self.writing = self.most_writing = 0

    def admit(self, action: str) -> bool:
        now = time.monotonic()
        tokens, then = self.buckets.get(action, (self.conditions.burst, now))
        if now > then:  # No time at an infinite rate is not a number.
            tokens = min(self.conditions.burst, tokens + (now - then) * self.conditions.rate)
        if tokens < 1:
            self.throttled += 1
            return False
        self.buckets[action] = (tokens - 1, now)
        self.served[action] += 1
        return True

    @contextlib.contextmanager
    def write_in_flight(self) -> Iterator[None]:
        self.writing += 1
        self.most_writing = max(self.most_writing, self.writing)
        try:
            yield
        finally:
            self.writing -= 1

    def floor(self) -> float:
        """The seconds that the busiest action's bucket needed for the requests that were served."""
        busiest = max(self.served.values(), default=0)
        return max(0, busiest - self.conditions.burst) / self.conditions.rate

    def figures(self) -> dict[str, float]:
        return {"throttled": self.throttled, "most_writes": self.most_writing, "floor_seconds": self.floor()}


class Cloud:
    def __init__(self, moto: str) -> None:
        self.moto = moto
        self.traffic = Traffic(Conditions())
        self.replies: dict[tuple[bytes, str, bytes], bytes] = {}

    def begin(self, conditions: Conditions) -> None:
        """Fills the buckets and clears the counts, but keeps the replies."""
        self.traffic = Traffic(conditions)

    async def answer(self, request: Request) -> bytes:
        action, traffic = action_of(request), self.traffic
        due = time.monotonic() + traffic.conditions.latency
        if not traffic.admit(action):
            return await held_until(due, refusal(action))
        if READ.match(action):
            return await held_until(due, await self.read(action, request))
        with traffic.write_in_flight():
            reply = await relay.forward(self.moto, request)
            self.replies = {}
            return await held_until(due, reply)

    async def read(self, action: str, request: Request) -> bytes:
        # A reply that a write overtakes lands in the table that the write has dropped.
        replies = self.replies
        key = (request.first_line(), action, request.body)
        if key not in replies:
            replies[key] = await relay.forward(self.moto, request)
        return replies[key]


async def held_until(due: float, reply: bytes) -> bytes:
    await asyncio.sleep(due - time.monotonic())
    return reply


def action_of(request: Request) -> str:
    scope = re.search(r"/([\w-]+)/aws4_request", request.header("authorization"))
    service = scope[1] if scope else "other"
    form = re.search(rb"(?:^|&)Action=(\w+)", request.body)
    # An S3 object may hold any text.
    if form and service != "s3":
        return f"{service}:{form[1].decode()}"
    return f"{service}:{request.header('x-amz-target').rpartition('.')[2]}"


def refusal(action: str) -> bytes:
    status, text = REFUSALS.get(action.partition(":")[0], JSON_REFUSAL)
    return f"HTTP/1.1 {status} Throttled\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()
