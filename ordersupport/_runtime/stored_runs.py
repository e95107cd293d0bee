"""Asking and resuming with a store: lock the conversation, read it, run, and write the run."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from opentelemetry import trace as otel

from ordersupport._runtime.follow_up import history_after
from ordersupport._runtime.harness import Harness
from ordersupport._runtime.pausing import PausableLoop
from ordersupport._runtime.questions import BadQuestion
from ordersupport.loop import Loop
from ordersupport.messages import Message
from ordersupport.run import Limits, Run
from ordersupport.storage.journal import Journal
from ordersupport.storage.run_store import RunStore, StoredRun, StoreError
from ordersupport.tracing import SAMPLED

DECISIONS = {
    frozenset([True]): "approved",
    frozenset([False]): "denied",
    frozenset([True, False]): "partly_approved",
}


@dataclass
class StoredRuns:
    """One user's runs, with one agent."""

    store: RunStore
    harness: Harness
    loop: Loop
    limits: Limits

    def ask(self, history: list[Message], conversation: str | None) -> Run:
        """`history` ends with the question. A conversation's stored messages come before it."""
        if conversation is None:
            self.store.check()  # before any tool acts
            return self._ask(history, None, None)
        with self._lock((self.harness.user, conversation)):
            latest = self.store.latest(self.harness.user, conversation)
            if latest and latest.journal:  # the model could ask for the same action again
                raise BadQuestion(
                    "This conversation is waiting for approval. Start another, or first resume "
                    f"run {latest.run.trace_id} with approved=True or approved=False."
                )
            earlier = history_after(latest.run) if latest else []
            return self._ask([*earlier, *history], conversation, latest)

    def resume(self, trace_id: str, approved: bool | Mapping[str, bool]) -> Run:
        paused = self._own(trace_id)
        decisions = _decisions(paused.run, approved)
        if paused.journal:
            user, conversation = self.harness.user, paused.conversation
            with self._lock(trace_id if conversation is None else (user, conversation)):
                paused = self._own(trace_id)  # another process may have been first
                if paused.journal:
                    return self._resume(paused, decisions)
        while paused.resumed_as:
            paused = self._own(paused.resumed_as)
        return paused.run

    def _ask(
        self, history: list[Message], conversation: str | None, latest: StoredRun | None
    ) -> Run:
        loop = PausableLoop(self.loop, Journal(history, self.limits, self.limits))
        return self._keep(self._run(loop, conversation), loop, conversation, latest)

    def _resume(self, paused: StoredRun, decisions: dict[str, bool]) -> Run:
        def save(journal: Journal) -> None:
            nonlocal paused
            paused = self.store.update(paused, journal)

        offered = {tool.name for tool in self.harness.tools}
        for each in paused.run.waiting:
            if decisions[each.call.id] and each.call.name not in offered:
                raise BadQuestion(
                    f"This agent has no tool {each.call.name}. Resume with the agent that asked."
                )
        loop = PausableLoop(self.loop, self.store.journal_of(paused), decisions, save)
        run = self._run(loop, paused.conversation, paused.run)
        if loop.save_error:
            raise loop.save_error
        if loop.could_not_resume:
            if any(decisions.values()):
                return run  # it is not stored, so a later resume can still use the approval
            run = replace(run, messages=paused.run.messages)  # a no can always end the wait
        return self._keep(run, loop, paused.conversation, paused)

    def _run(self, loop: PausableLoop, conversation: str | None, paused: Run | None = None) -> Run:
        """A stored run is known by its trace id, so it starts a trace, with links to the others."""
        caller = otel.get_current_span().get_span_context()
        links = [caller, _root_of(paused)] if paused else [caller]
        attributes = {
            "gen_ai.conversation.id": conversation,
            "run.resumes": paused and paused.trace_id,
            "run.decision": DECISIONS.get(frozenset(loop.decisions.values())),
        }
        with otel.use_span(otel.INVALID_SPAN):
            run = self.harness.run(loop, loop.journal.history, loop.journal.left, attributes, links)
        return replace(run, waiting=loop.waiting) if run.reason == "waiting" else run

    def _keep(
        self, run: Run, loop: PausableLoop, conversation: str | None, previous: StoredRun | None
    ) -> Run:
        journal = replace(loop.journal, waiting=run.waiting, reported=len(loop.journal.steps))
        try:
            self.store.add(run, journal if run.waiting else None, conversation, previous)
        except StoreError as error:
            error.run = run  # its tools have already acted
            raise
        return run

    def _own(self, trace_id: str) -> StoredRun:
        found = self.store.find(trace_id)
        # The same words for a missing run and for another user's.
        if found is None or found.run.customer_id != self.harness.user:
            raise BadQuestion(
                "This user has no stored run with that id. Pass the whole `trace_id` of the "
                "waiting run, and the user who asked its question."
            )
        return found

    def _lock(self, name: object) -> AbstractContextManager[None]:
        cancel = self.harness.cancel
        return self.store.lock(name, self.limits.max_seconds, cancel.is_set if cancel else None)


def _decisions(run: Run, approved: bool | Mapping[str, bool]) -> dict[str, bool]:
    """A yes or a no for the id of each waiting call. The text "no" must never count as a yes."""
    ids = [each.call.id for each in run.waiting]
    if not ids:
        raise BadQuestion("That run did not pause, so it has nothing to approve. Ask a follow-up.")
    decisions = dict(approved) if isinstance(approved, Mapping) else dict.fromkeys(ids, approved)
    if decisions.keys() != set(ids) or not all(type(each) is bool for each in decisions.values()):
        raise BadQuestion(
            f"`approved` must be True, False, or a dict with one of those for each of {ids}."
        )
    return decisions


def _root_of(run: Run) -> otel.SpanContext:
    return otel.SpanContext(int(run.trace_id, 16), int(run.spans[0].id, 16), True, SAMPLED)
