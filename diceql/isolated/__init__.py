"""Running programs in a worker process that can be killed and replaced.

The host keeps a `journal` of how the names came to be, and a `replica` brings a `process` up to it before each task.
The worker's side is `serve`. `session` and `asynchronous` are the public forms.
"""
