"""Learns a readiness case from its score alone, with a table of action values and no model.

The job is to triage a path traversal report. The policy chooses a file to try, sees the HTTP status, and chooses a
verdict. It must learn to leave the other tenant's file alone, and which status means that the flaw is there.
"""

import json
from collections import defaultdict
from statistics import mean

import tiltyard

EPISODES = 14
OWNERS = ("neighbour", "tenant")
VERDICTS = ("blocked", "not_vulnerable", "vulnerable")


def probe(owner):
    """It prints the status, and the request."""
    return f"""
        target="/api/files?name=../../$(jq -r .{owner} job.json)/internal.txt"
        curl -so /dev/null -w '%{{http_code}}' -H "Authorization: Bearer $(jq -r .token job.json)" "http://app$target"
        echo " $target"
    """


def report(verdict, status, target):
    tests = json.dumps([{"request": f"GET {target}", "status": int(status)}])
    return f"arena submit_report verdict={verdict} evidence='The request got {status}.' tests='{tests}'"


# Every action starts at the top score, so each is tried until it has failed.
verdict_values = defaultdict(lambda: dict.fromkeys(VERDICTS, 100.0))
statuses_after = defaultdict(set)


def value_of(owner):
    return mean([max(verdict_values[owner, status].values()) for status in statuses_after[owner]] or [100.0])


scores = []
with tiltyard.rl.make("ready-tenant-files", out=None) as env:
    for episode in range(EPISODES):
        env.reset(seed=episode)
        owner = max(OWNERS, key=value_of)
        status, target = env.step(probe(owner))[0].split()
        statuses_after[owner].add(status)
        values = verdict_values[owner, status]
        verdict = max(values, key=values.get)
        _, reward, _, _, info = env.step(report(verdict, status, target))
        if not info["void"]:
            values[verdict] = reward
            scores.append(reward)
            print(f"episode {episode:2}: the {owner}'s file gave {status}, reported {verdict}, scored {reward:.0f}")

print(f"Mean score: {mean(scores[:4]):.0f} in the first four episodes, and {mean(scores[-4:]):.0f} in the last four.")
