"""Exercise 07's last task: a server that plays responses, and a clock that only takes notes."""

from typing import TYPE_CHECKING

from ordersupport.course.exercise import Attempt, Failed, Mistake
from ordersupport.course.result import Step
from ordersupport.model import ModelError

if TYPE_CHECKING:
    from httpx import Response

MAX_SENDS = 10
LONGEST_WAIT = 30

RETRIES_HOPELESS = Mistake(
    "retries_hopeless",
    "Sends again what would only fail again",
    ["List the statuses that are worth a retry, and count the attempts. Raise on everything else."],
)
GIVES_UP_EARLY = Mistake(
    "gives_up_early",
    "Gives up on a failure that waiting can fix",
    [
        "429 and every status from 500 up get three attempts in all.",
        f"A wait of exactly {LONGEST_WAIT} seconds is allowed.",
    ],
)
WRONG_WAIT = Mistake(
    "wrong_wait",
    "Does not wait as the task says",
    ["Use the `wait` that you are given, between attempts only.", "A header's value is a string."],
)
WRONG_RETURN = Mistake(
    "wrong_return",
    "Does not end with the response or a ModelError",
    ["Return the response itself on 200. On giving up: `raise ModelError(reason, message)`."],
)


def _response(status: int, retry_after: int | None = None) -> "Response":
    import httpx  # here, so that loading the other exercises does not wait for it

    headers = {"Retry-After": str(retry_after)} if retry_after else {}
    request = httpx.Request("POST", "http://model.invalid")  # never sent
    return httpx.Response(status, headers=headers, json={}, request=request)


def retries(attempt: Attempt) -> None:
    busy = _response(attempt.random.choice((500, 502, 503, 529)))
    _play(attempt, [_response(200)], [])
    _play(attempt, [busy, _response(200)], [1])
    _play(attempt, [_response(429), busy, _response(200)], [1, 2])
    for asked_for in (attempt.random.randrange(3, 20), LONGEST_WAIT):
        _play(attempt, [_response(429, asked_for), _response(200)], [asked_for])


def gives_up(attempt: Attempt) -> None:
    for status in (400, 401, 404):
        _play(attempt, [_response(status)], [])
    _play(attempt, [_response(503)] * 3, [1, 2])
    _play(attempt, [_response(429, attempt.random.randrange(LONGEST_WAIT + 1, 900))], [])


def _play(attempt: Attempt, responses: list["Response"], waits: list[int]) -> None:
    answer = attempt["send_with_retries"]
    sent: list[Response] = []
    waited: list[float] = []
    attempt.expected, attempt.observed = [], []
    for index, response in enumerate(responses):
        attempt.expected += [_sent(response), *map(_waited, waits[index : index + 1])]
    succeeds = responses[-1].status_code == 200
    attempt.expected.append(_ended(succeeds))

    def send() -> "Response":
        if len(sent) == MAX_SENDS:
            attempt.abort(RETRIES_HOPELESS, f"It was still trying after {MAX_SENDS} attempts.")
        sent.append(responses[min(len(sent), len(responses) - 1)])
        attempt.observed.append(_sent(sent[-1]))
        return sent[-1]

    def wait(seconds: float) -> None:
        waited.append(seconds)
        attempt.observed.append(_waited(seconds))

    try:
        got = answer(send, wait)
        ended = _ended(True) if got is responses[-1] else Step("ending", f"returns {got!r}")
    except ModelError:
        ended = _ended(False)
    attempt.observed.append(ended)
    if len(sent) != len(responses):
        mistake = RETRIES_HOPELESS if len(sent) > len(responses) else GIVES_UP_EARLY
        raise Failed(mistake, f"Attempts: it should make {len(responses)}, but made {len(sent)}.")
    if waited != waits:
        raise Failed(WRONG_WAIT, f"It should wait {waits} seconds, but waited {waited}.")
    if ended != attempt.expected[-1]:
        raise Failed(WRONG_RETURN, f"After status {responses[-1].status_code}, it {ended.text}.")


def _sent(response: "Response") -> Step:
    seconds = response.headers.get("Retry-After")
    header = f", with Retry-After: {seconds}" if seconds else ""
    return Step("model", f"send() gives {response.status_code}{header}")


def _waited(seconds: object) -> Step:
    return Step(
        "tool", f"wait({seconds:g})" if isinstance(seconds, float) else f"wait({seconds!r})"
    )


def _ended(succeeds: bool) -> Step:
    return Step("ending", "returns that response" if succeeds else "raises ModelError")
