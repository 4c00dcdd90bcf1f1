"""Running programs in a worker process that can be killed and replaced.

`worker` supervises the process, for the command too. For a session, the host keeps a `journal` of how the names came
to be, and a `replica` brings an `interpreter` up to it before each task. `session` and `asynchronous` are public.
"""
