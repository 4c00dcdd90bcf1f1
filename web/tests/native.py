"""Reads a JSON list of programs, and prints a line for each with the answer that it gets outside the browser."""

import json
import sys

import diceql
from diceql.api.presenting import Options, render


def answer(text):
    try:
        results = diceql.run(text, limits=diceql.Limits(60, 1024), precision="auto")
    except diceql.DiceError as error:
        return {"error": error.message}
    return {"json": "".join(render(results, Options("json")))} if results else {}


for program in json.load(sys.stdin):
    print(json.dumps(program | answer(program["source"])), flush=True)
