"""Experiments that others have published for real parts."""

import collections
import re

from bench import HERE, Result, table

NOP_SIZE = 8
NOPS = 32

# The CPU, the event, and where all samples landed on silicon.
SKID = [
    ("haswell", "branches", "NOP 9"),
    ("haswell", "branches:pp", "JNZ"),
    ("sandybridge", "branches:p", "NOP 1"),
]
# A turn takes 8.25 cycles, so the place of a plain sample depends on the period.
SKID_PERIODS = range(10001, 10005)

# The overhead with a PMI for each record, and with a large threshold, by period.
BATCHING = {
    10003: (15, 5),
    20003: (15.7, 4),
    40003: (8.7, 2.5),
    80003: (4.1, 1.4),
    100003: (3.6, 1.2),
}


def instruction_at(offset):
    if offset < NOPS * NOP_SIZE:
        return f"NOP {offset // NOP_SIZE + 1}"
    return "DEC" if offset == NOPS * NOP_SIZE else "JNZ"


def skid(bench, nops, result):
    rows = []
    for cpu, event, published in SKID:
        offsets = []
        for period in SKID_PERIODS:
            bench.summary(f"record --cpu {cpu} -e {event} -c {period}", nops)
            offsets += [
                int(re.search(r"nops\+(\w+)", line)[1], 16)
                for line in bench.samples("ip,sym,symoff")
            ]
        places = collections.Counter(map(instruction_at, sorted(offsets)))
        rows.append(
            [
                cpu,
                f"`{event}`",
                published,
                len(offsets),
                ", ".join(
                    f"{place}: {count / len(offsets):.0%}" for place, count in places.items()
                ),
            ]
        )
        if ":" in event:
            result.require(list(places) == [published], f"{event} on {cpu} lands on {published}")
        else:
            result.require(
                all(4 * NOP_SIZE <= offset < 16 * NOP_SIZE for offset in offsets),
                f"{event} on {cpu} lands well past the branch",
            )
    result.tables["skid"] = table(["CPU", "Event", "On silicon", "Samples", "Simulated"], rows)
    result.summaries["skid"] = result.tables["skid"]


def batching(bench, nops, result):
    plain = bench.summary("stat", nops)["cycles"]
    rows = []
    ours = []
    for period, (single, batched) in BATCHING.items():
        each, large = (
            bench.summary(f"record -e cycles:pp -c {period} {threshold}", nops)["cycles"] / plain
            - 1
            for threshold in ("--pebs-threshold 0", "")
        )
        rows.append(
            [
                period,
                f"{each:.1%}",
                f"{large:.1%}",
                f"{each / large:.1f}",
                f"{single / batched:.1f}",
            ]
        )
        ours.append(each / large)
        result.require(3 <= ours[-1] <= 4, f"batching is 3 to 4 times cheaper at {period}")
    theirs = [single / batched for single, batched in BATCHING.values()]
    result.summaries["batching"] = (
        f"Batching is {min(ours):.2f} to {max(ours):.2f} times cheaper here, and "
        f"{min(theirs):.1f} to {max(theirs):.1f} times cheaper on silicon.\n"
    )
    result.tables["batching"] = table(
        ["Period", "A PMI a record", "Batched", "Ratio", "On silicon"], rows
    )


def compare(bench):
    result = Result()
    nops = bench.build(HERE / "guests/nops.S")
    skid(bench, nops, result)
    batching(bench, nops, result)
    return result
