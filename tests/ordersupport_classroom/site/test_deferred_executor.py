"""The browser's replacement for ThreadPoolExecutor, which needs no browser to run."""

import math

from ordersupport import Tool, Toolbox, ToolCall
from ordersupport.tracing import seconds_left
from ordersupport_classroom.site.browser import DeferredExecutor


def test_a_task_does_not_get_the_deadline_of_the_handler_that_waits():
    pool = DeferredExecutor()
    task = pool.submit(seconds_left)

    def wait():
        pool.shutdown()
        return "done"

    Toolbox([Tool(wait, same_thread=True)]).execute(ToolCall("a", "wait"))
    assert task.result(0) == math.inf
