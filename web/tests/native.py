"""Reads a JSON list of jobs, and prints a line for each with the answer that it gets outside the browser."""

import json
import sys

import diceql
from diceql.api.presenting import Options, render


def answer(text, dialect, files, limits):
    files = {each["name"]: each["text"] for each in files}
    try:
        results = diceql.run(text, limits=diceql.Limits(**limits), dialect=dialect, precision="auto", files=files)
    except diceql.DiceError as error:
        return {"error": error.message, "limit": isinstance(error, diceql.LimitError)}
    return {"json": "".join(render(results, Options("json")))}


for job in json.load(sys.stdin):
    print(json.dumps(answer(**job)), flush=True)
