"""Answers each line of JSON on standard input with a line of scores, until the input closes."""

import json
import math
import os
import sys
from functools import lru_cache


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever a library prints is no answer
    from mien_trainer.worker.rewards import RewardModel

    load = lru_cache(1)(RewardModel)
    for request in map(json.loads, sys.stdin):
        try:
            scores = load(request["model"]).score(request["prompt"], request["replies"])
            answer = (
                {"scores": scores}
                if all(map(math.isfinite, scores))
                else {"error": "its scores are not finite"}
            )
        except Exception as error:  # such as a chat template that refuses these roles
            answer = {"error": str(error)[:500]}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
