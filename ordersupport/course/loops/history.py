"""Finds what is wrong in the calls that a loop ran and the messages that it added."""

from collections.abc import Iterator, Sequence

from ordersupport.course.exercise import Failed
from ordersupport.course.loops import history_mistakes as mistakes
from ordersupport.course.loops.scenario import INTERNALS, Planned, Turn
from ordersupport.course.loops.stage import Exchange, Stage
from ordersupport.messages import Message, Outcome

NOTHING = ("", "none", "null", "{}", "[]")


def faults_in_request(stage: Stage, index: int) -> Iterator[Failed]:
    """What the model was shown on one turn."""
    exchange = stage.exchanges[index]
    earlier = stage.exchanges[index - 1].sent if index else list(stage.scenario.opening)
    if exchange.sent[: len(earlier)] != earlier:
        lost = next((each for each in earlier if each not in exchange.sent), earlier[0])
        yield Failed(
            mistakes.DROPS_HISTORY,
            f"On turn {index + 1}, the {lost.role} message “{lost.text}” was lost or moved.",
        )
    elif not index and exchange.sent != earlier:
        yield Failed(mistakes.STRAY_MESSAGE, "A message was added before the model had replied.")
    if stage.scenario.needs_specs and not (exchange.offered or exchange.turn.without_tools):
        yield Failed(mistakes.NO_SPECS, f"On turn {index + 1}, the model was offered no tools.")
    if stage.uninvited and not index:
        yield _invented(stage.uninvited[0])


def faults_after_reply(exchange: Exchange, added: Sequence[Message] | None) -> Iterator[Failed]:
    """What the loop did between one reply and the next model call."""
    turn = exchange.turn
    if added is not None:
        yield from _faults_in_reply(turn, added)
        yield from faults_in_results(exchange, added)
    yield from faults_in_running(exchange)
    if added is not None:
        others = [each for each in added if each.role not in ("assistant", "tool")]
        if turn.then and (others != [turn.then] or added[-1] != turn.then):
            wanted = f"one {turn.then.role} message, “{turn.then.text}”"
            yield Failed(mistakes.STRAY_MESSAGE, f"The reply should be followed by {wanted}.")
        elif others and not turn.then:
            stray = f"{others[0].role} message, “{others[0].text}”"
            yield Failed(mistakes.STRAY_MESSAGE, f"The history gained a {stray}.")


def faults_in_running(exchange: Exchange) -> Iterator[Failed]:
    calls = exchange.turn.calls
    for key in exchange.entered:
        if all(planned.key != key for planned in calls):
            yield _invented(key)
    for planned in calls:
        alike = [each for each in calls if each.key == planned.key]
        ran, wanted = exchange.entered.count(planned.key), sum(each.runs for each in alike)
        rule = next((each.rule for each in alike if each.rule), None)
        if ran != wanted and rule:
            yield rule.broken()
        elif ran > wanted > 0:  # a call that should not run at all is the ending's business
            yield Failed(mistakes.RUNS_TWICE, f"{planned.call.id} ran {ran} times, not {wanted}.")
        elif ran < wanted:
            yield Failed(mistakes.NEVER_RUN, f"{planned.call.id} was never run.")


def faults_in_results(exchange: Exchange, added: Sequence[Message]) -> Iterator[Failed]:
    calls, results = exchange.turn.calls, [each for each in added if each.role == "tool"]
    wanted, got = [each.call.id for each in calls], [each.call_id for each in results]
    missing = [each for each in calls if each.call.id not in got]
    if missing:
        yield _why_missing(missing[0], exchange, added)
    elif extra := [each for each in got if each not in wanted or got.count(each) > 1]:
        yield Failed(mistakes.TWO_RESULTS, f"{extra[0]} got a result that it already had.")
    elif got != wanted:
        order = f"{', '.join(wanted)}, but the results came as {', '.join(got)}"
        yield Failed(mistakes.OUT_OF_ORDER, f"The calls were {order}.")
    by_id = {each.call_id: each for each in results}
    for planned in calls:
        if planned.call.id in by_id:
            yield from _faults_in_content(planned, by_id, calls)


def _faults_in_reply(turn: Turn, added: Sequence[Message]) -> Iterator[Failed]:
    reply, kept = turn.reply, [each for each in added if each.role == "assistant"]
    if reply.is_empty:
        if kept:
            yield Failed(mistakes.KEEPS_EMPTY_REPLY, "The empty reply was sent back to the model.")
    elif not kept:
        yield Failed(mistakes.DROPS_REPLY, f"The reply “{reply.text}” is not in the history.")
    elif not kept[0].calls and reply.calls:
        yield Failed(mistakes.DROPS_CALLS, f"The reply was kept without {reply.calls[0].id}.")
    elif len(kept) > 1:
        yield Failed(mistakes.REPLY_MISPLACED, f"The reply was added {len(kept)} times.")
    elif added[0] is not kept[0]:
        yield Failed(mistakes.REPLY_MISPLACED, "A result comes before the reply that asked for it.")
    elif list(kept[0].calls) != list(reply.calls):
        yield Failed(mistakes.DROPS_CALLS, "The reply was kept with other calls than it had.")
    elif kept[0].text != reply.text:
        yield Failed(mistakes.DROPS_TEXT, f"The reply was kept without its text, “{reply.text}”")


def _why_missing(planned: Planned, exchange: Exchange, added: Sequence[Message]) -> Failed:
    calls = exchange.turn.calls
    wanted = [each.call.id for each in calls]
    got = [each.call_id for each in added if each.role == "tool"]
    sentence = f"{planned.call.id} never got a result"
    strays = (each for each in added if each.role != "assistant" and each.call_id not in wanted)
    carrier = next(strays, None)
    if carrier and (
        carrier.role == "tool" or planned.fails or planned.content in str(carrier.text)
    ):
        label = f"the id “{carrier.call_id}”" if carrier.call_id else "no id"
        return Failed(
            mistakes.NO_ID, f"{sentence}: it went as a {carrier.role} message, with {label}."
        )
    passed_over = len(calls) > 1 and exchange.entered.count(planned.key) < planned.runs
    if planned.fails and not passed_over:
        return Failed(
            mistakes.FAILURE_VANISHES, f"{sentence}, so the model never learnt it failed."
        )
    if planned.outcome == Outcome.NOT_RUN:
        return Failed(
            mistakes.LEFT_DANGLING, f"{sentence}. A call that does not run needs one too."
        )
    if twice := next((each for each in got if got.count(each) > 1), None):
        return Failed(mistakes.WRONG_ID, f"{sentence}, and {twice} got two.")
    if got == wanted[:1]:
        return Failed(mistakes.ONLY_FIRST, f"{sentence}: only the first call did.")
    if got == wanted[-1:]:
        return Failed(mistakes.ONLY_LAST, f"{sentence}: only the last call did.")
    for twin in calls:
        if twin.call.name == planned.call.name and twin.call.id in got and twin.key != planned.key:
            same = f"{twin.call.id}, to the same tool, did"
            return Failed(mistakes.KEYED_BY_NAME, f"{sentence}, though {same}.")
    return Failed(mistakes.NO_RESULT, f"{sentence}.")


def _faults_in_content(
    planned: Planned, results: dict[str, Message], calls: Sequence[Planned]
) -> Iterator[Failed]:
    call_id, result = planned.call.id, results[planned.call.id]
    text = str(result.text)
    if planned.fails or planned.outcome == Outcome.NOT_RUN:
        fate = "failed" if planned.fails else "should not run"
        if text.strip().lower() in NOTHING:
            yield Failed(mistakes.EMPTY_RESULT, f"{call_id} {fate}, but its result was empty.")
        elif planned.fails and not result.is_error:
            yield Failed(mistakes.FAILURE_UNMARKED, f"{call_id} failed, but was not marked so.")
        if INTERNALS in text:
            yield Failed(mistakes.LEAKS_INTERNALS, f"The model was told “{INTERNALS}”.")
    elif planned.content not in text:
        owner = next((each for each in calls if each.content in text), None)
        if owner is None and planned.rule:
            yield planned.rule.broken()
        elif owner is None:
            yield Failed(mistakes.WRONG_CONTENT, f"{call_id} got “{text}”, not “{planned.content}”")
        else:
            yield _mixed_up(planned, owner, results.get(owner.call.id))
    elif "not_authorized" in text.lower():
        yield Failed(mistakes.LEAKS_OUTCOME, f"The result of {call_id} says not_authorized.")
    elif result.is_error:
        yield Failed(mistakes.WRONG_CONTENT, f"{call_id} worked, but was marked as an error.")


def _mixed_up(planned: Planned, owner: Planned, owners_result: Message | None) -> Failed:
    sentence = f"{planned.call.id} got the result of {owner.call.id}"
    shared = owners_result is not None and owner.content in str(owners_result.text)
    if shared and owner.call.name == planned.call.name:
        return Failed(mistakes.KEYED_BY_NAME, f"{sentence}, another call to the same tool.")
    return Failed(mistakes.SWAPPED, f"{sentence}.")


def _invented(key: tuple[str, str]) -> Failed:
    return Failed(mistakes.INVENTS_CALL, f"{key[0]}({key[1]}) ran, but no reply asked for it.")
