"""The questions that an agent refuses."""

from ordersupport.messages import Message
from ordersupport.run import Run

MAX_QUESTION_CHARACTERS = 20_000
MAX_ID_CHARACTERS = 200


class BadQuestion(ValueError):
    """A question that is refused before any model sees it."""

    __module__ = "ordersupport.agent"  # where programs import it from


def id_of(user: str | None) -> str:
    """The user's id as a run records it."""
    return "" if user is None else str(user)


def check_question(
    question: str, user: str | None, after: Run | None, conversation: str | None
) -> None:
    if user is not None and not id_of(user).strip():  # every such visitor would be the same user
        raise BadQuestion("The user's id is empty. For a visitor, pass user=None.")
    if not question.strip():
        raise BadQuestion("The question is empty. Write one, and ask again.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise BadQuestion(
            f"The question is over {MAX_QUESTION_CHARACTERS:,} characters. Shorten it."
        )
    if after and after.customer_id != id_of(user):
        raise BadQuestion(
            f"That conversation belongs to {after.user or 'no user'}, and may contain private "
            f"data. Pass user={after.user!r}, or leave out `after` to start a new one."
        )
    if after and after.waiting:  # the model could ask for the same action again
        raise BadQuestion(
            "That run ended waiting for approval. Resume it with approved=True or approved=False, "
            "and continue from the run that `resume` returns."
        )
    if after and (others := [each for each in after.messages if not isinstance(each, Message)]):
        raise BadQuestion(
            f"That run's loop put a {type(others[0]).__name__} in its messages, so it cannot be "
            "continued. Append only Messages, such as reply.message and result.message."
        )
    if conversation is None:
        return
    if after:
        raise BadQuestion("`after` and `conversation` each give a history. Pass only one.")
    if user is None:  # or any visitor could continue another's conversation
        raise BadQuestion("A stored conversation belongs to a user. Pass user= too.")
    is_text = isinstance(conversation, str) and conversation.isprintable()
    if not (is_text and conversation.strip() and len(conversation) <= MAX_ID_CHARACTERS):
        raise BadQuestion(
            f"A conversation's id is a text of 1 to {MAX_ID_CHARACTERS} printable characters. "
            "Use one such as str(uuid.uuid4())."
        )
