"""Adding to a recording: with others at once, after an interruption, and when the disk fails."""

import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from mock_server import ok, serving, streamed

from ordersupport import Agent, recorded, save_run
from ordersupport.providers.recording import file, matching, replaying
from ordersupport.providers.recording.format import decode_recording, read_recording
from ordersupport.storage import jsonfile
from ordersupport.storage.files import write_file


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tape.json"


def recorder(path, *responses, api="openai", model="m", **options):
    """An agent that records, and the requests that reached its server."""
    requests, responses = [], responses or [ok(api, "Hello.")]

    def respond(request):
        requests.append(json.loads(request.content))
        response = responses[min(len(requests), len(responses)) - 1]
        if "chunks" in response:
            chunks = (each.encode() for each in response["chunks"])
            return httpx.Response(200, headers=response["headers"], content=chunks)
        return httpx.Response(200, json=response["body"])

    options |= {"base_url": "http://localhost/v1", "transport": httpx.MockTransport(respond)}
    return Agent(recorded(path, api, record=True, model=model, **options)), requests


def questions(path):
    """Read as plain JSON, as any other program would."""
    exchanges = json.loads(path.read_bytes())["exchanges"]
    return [each["request"]["messages"][-1]["content"] for each in exchanges]


def test_threads_with_shared_and_separate_models_lose_nothing(path):
    agents, asked = [recorder(path)[0] for _ in range(2)], [f"Q{n}" for n in range(24)]
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda n: agents[n % 2].ask(asked[n]), range(24)))
    assert all(run.answer for run in runs) and sorted(questions(path)) == sorted(asked)


PROGRAM = """
import sys
from ordersupport import Agent, recorded
agent = Agent(recorded(sys.argv[1], "openai", record=True, model="m", base_url=sys.argv[2]))
print(flush=True), input()
assert all(agent.ask(f"{sys.argv[3]}{n}").answer for n in range(30))
"""


@pytest.mark.slow
def test_two_programs_lose_nothing(path):
    with serving(ok("openai", "Hello.")) as server:
        commands = [[sys.executable, "-c", PROGRAM, path, server.url, who] for who in "ab"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with (
            subprocess.Popen(commands[0], **pipes) as a,
            subprocess.Popen(commands[1], **pipes) as b,
        ):
            a.stdout.readline(), b.stdout.readline()
            a.stdin.write(b"\n"), b.stdin.write(b"\n")
    assert (a.returncode, b.returncode, len(set(questions(path)))) == (0, 0, 60)


def test_what_another_recorder_has_added_is_not_asked_again(path):
    (first, _), (second, requests) = recorder(path), recorder(path)
    for question in ("One", "Two"):
        first.ask(question), second.ask(question)
    assert (requests, questions(path)) == ([], ["One", "Two"])


def test_two_models_never_share_a_file(path):
    (first, _), (second, _) = recorder(path), recorder(path, model="other")
    first.ask("One")
    run = second.ask("One")
    assert run.reason == "not_recorded" and "made with m, not other" in run.message


def test_the_work_for_a_question_does_not_grow_with_the_file(path, monkeypatch):
    (first, _), (second, _) = recorder(path), recorder(path)
    first.ask("One"), second.ask("Two"), first.ask("Three")
    hashed, real_hash = [], matching._hash
    monkeypatch.setattr(matching, "_hash", lambda request: hashed.append(1) or real_hash(request))
    for name in ("decode_recording", "encode_recording"):
        monkeypatch.setattr(file, name, None)
    assert all((first, second)[n % 2].ask(f"Q{n}").answer for n in range(20))
    assert len(hashed) <= 3 * 20


def test_a_write_that_stops_at_any_byte_loses_no_earlier_exchange(path, caplog):
    agent, _ = recorder(path)
    agent.ask("One")
    before = path.read_bytes()
    agent.ask("Twö")
    after = path.read_bytes()
    for end in range(len(before) - 3, len(after)):
        assert (
            decode_recording(after[:end] + before[end:], path).exchanges[0]
            == read_recording(path).exchanges[0]
        )
    path.write_bytes(after[:-30])
    recorder(path)[0].ask("Three")
    assert questions(path) == ["One", "Three"] and "middle of a write" in caplog.text


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("earlier", [[], ["One"]])
def test_a_failed_write_is_reported_and_asking_again_saves_it(path, monkeypatch, earlier, stream):
    response = ok("openai", "Hello.")
    agent, _ = recorder(path, streamed("openai", response) if stream else response)
    for question in earlier:
        agent.ask(question)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        run = agent.ask("Two")
    assert run.reason == "not_recorded" and f"{path}: No space" in run.message
    assert (questions(path) if path.exists() else []) == earlier
    assert agent.ask("Two").answer and questions(path) == [*earlier, "Two"]
    assert not list(path.parent.glob("*.draft"))


def test_a_file_never_grows_past_what_can_be_opened(path, monkeypatch):
    agent, _ = recorder(path)
    agent.ask("One")
    monkeypatch.setattr(jsonfile, "MAX_FILE_BYTES", path.stat().st_size + 10)
    assert "another file" in agent.ask("Two").message and questions(path) == ["One"]


@pytest.mark.parametrize(
    "change",
    [
        lambda raw: raw.replace(b"\n", b"\r\n"),
        lambda raw: b"\xef\xbb\xbf" + raw,
        lambda raw: raw.rstrip(),
        lambda raw: raw.replace(b"\n]}", b"]}"),
        lambda raw: raw + b"\n\n",
        lambda raw: raw.decode().encode("utf-16"),
        lambda raw: json.dumps(json.loads(raw), indent=4).encode(),
        lambda raw: json.dumps(json.loads(raw), separators=(",", ":")).encode(),
    ],
)
def test_a_file_that_an_editor_has_saved_meanwhile_is_added_to(path, change):
    agent, _ = recorder(path)
    agent.ask("One"), agent.ask("Two")
    path.write_bytes(change(path.read_bytes()))
    agent.ask("Three"), agent.ask("Four")
    assert questions(path) == ["One", "Two", "Three", "Four"]


def test_a_file_that_was_moved_away_is_recorded_again(path):
    agent, requests = recorder(path)
    agent.ask("One")
    path.unlink()
    agent.ask("One")
    assert (len(requests), questions(path)) == (2, ["One"])


def test_a_conversation_with_signed_reasoning_is_continued_later_and_replays(path):
    thinking = [{"type": "thinking", "thinking": "Hm.", "signature": "signed"}]
    options = {"api": "anthropic", "model": "claude-any"}

    def talk(agent, count):
        run = None
        for number in range(count):
            run = agent.ask(f"Q{number}", after=run)
        return run

    talk(recorder(path, ok("anthropic", "Yes.", extra=thinking), **options)[0], 2)
    agent, requests = recorder(path, ok("anthropic", "Last.", extra=thinking), **options)
    talk(agent, 4)
    assert len(requests) == 2 and "redacted" not in str(requests)
    assert talk(Agent(recorded(path)), 4).answer == "Last."


def test_while_recording_a_redacted_reply_never_takes_the_place_of_the_real_one(path):
    agent, requests = recorder(path, ok("openai", "Use password=hunter2"))
    assert {agent.ask("One").answer for _ in range(2)} == {"Use password=hunter2"}
    assert (len(requests), questions(path)) == (2, ["One"])


def test_settings_for_thinking_tell_requests_apart(path):
    for effort in ("low", "high"):
        extra = {"extra_body": {"reasoning": {"effort": effort}}}
        recorder(path, ok("openai", effort), **extra)[0].ask("One")
        assert Agent(recorded(path, **extra)).ask("One").answer == effort


def test_what_an_older_version_redacted_otherwise_still_replays(path):
    extra = {"extra_body": {"reasoning": {"effort": "low"}}}
    recorder(path, **extra)[0].ask("Use password=hunter2")
    older = (
        path.read_text("utf-8").replace("[redacted]", "hunter2").replace('"low"', '"[redacted]"')
    )
    path.write_text(older, "utf-8")
    assert Agent(recorded(path, temperature=0.0, **extra)).ask("Use password=hunter2").answer


def test_a_recording_replays_from_memory_and_says_what_was_used(path):
    agent, _ = recorder(path)
    agent.ask("One"), agent.ask("Two")
    model = replaying(path.with_name("absent"), recording=decode_recording(path.read_bytes(), path))
    assert Agent(model).ask("Two").answer and model.transport.used == {1}


def test_of_several_writers_who_must_not_overwrite_one_succeeds(path):
    run = recorder(path.with_name("other.json"))[0].ask("One")
    with ThreadPoolExecutor(4) as pool:
        errors = [each.exception() for each in [pool.submit(save_run, run, path) for _ in range(8)]]
    assert errors.count(None) == 1 and {*map(type, filter(None, errors))} == {FileExistsError}


def test_a_failed_write_names_the_file_and_leaves_the_old_one(path, monkeypatch):
    write_file(path, b"old")
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    with pytest.raises(OSError, match=path.name):
        write_file(path, b"new")
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]
