"""This package runs one notebook in an isolated IPython shell, and checks its answers.

In the grader, `marking` decides what to run, `notebook_run` goes through the cells, and
`worker_process` starts and watches a worker. In the worker, `worker_main` makes a
`student_process` for each notebook. `protocol` has the messages that come back to the grader.
"""
