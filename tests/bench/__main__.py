"""Times Flowstone, dbt and the bare SQL side by side. docs/performance.md has the method."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from bench import commands, features, growth, maintenance, on_clickhouse
from bench import workloads as w
from bench.chart import draw
from bench.tools import DBT1, DBT2, FLOWSTONE, Sample
from support.clickhouse_server import running_server

SQL = "The SQL alone"
SIZES = {
    w.Parse: 5_000,
    w.OneModel: 5_000,
    w.Hook: 5_000,
    w.Build: 300,
    w.Tests: 300,
    features.UnitTests: 100,
    w.Rebuild: 1_000,
    w.Plan: 1_000,
    w.Seed: 200_000,
    w.Seeds: 150,
    features.Snapshot: 3_000_000,
    features.Microbatch: 200,
    w.Increment: 10_000_000,
    w.FullRefresh: 10_000_000,
    w.Verify: 10_000_000,
    on_clickhouse.ClickHouseSeed: 200_000,
    on_clickhouse.Views: 100,
}
OTHERS = {
    **dict.fromkeys([commands.Compile, commands.Docs, commands.Show, commands.Lineage], 300),
    **dict.fromkeys([commands.Modified, commands.Clone, commands.Retry, commands.Freshness], 300),
    commands.External: 5_000_000,
    commands.Wide: 1_000,
    on_clickhouse.ClickHouseIncrement: 10_000_000,
    on_clickhouse.ClickHouseSnapshot: 3_000_000,
    on_clickhouse.FarBuild: 40,
}
GROWING = {
    w.Parse: 5_000,
    w.Seed: 200_000,
    w.Chain: 500,
    w.Increment: 10_000_000,
    growth.InList: 5_000,
    growth.Values: 5_000,
    growth.Refs: 800,
    growth.WideVerify: 100,
    growth.Drift: 100_000,
    growth.WideSnapshot: 200,
}


def measure(workload, tool, root, seconds):
    """The median time, and the highest peak. With no tool, of the SQL alone.

    A shared machine's speed swings from one second to the next, so quick tools run as long as slow ones, not as often.
    """
    place = workload.place or type(workload).__name__
    folder = root / f"{place}-{workload.size}-{tool.name if tool else 'sql'}".replace(" ", "-")
    workload.set_up(folder, tool)
    samples, end = [], time.monotonic() + seconds
    while not samples or time.monotonic() < end:
        workload.reset(folder)
        os.sync()  # Or the run would pay for writing out what came before it.
        samples.append(workload.run(folder, tool) if tool else workload.run_statements(folder))
        workload.check(folder)
    peak = tool and max(s.megabytes for s in samples)
    return Sample(statistics.median(s.seconds for s in samples), peak, samples[-1].trips)


def cell(sample):
    if not sample:
        return ""
    memory = f", {sample.megabytes:.0f} MB" if sample.megabytes else ""
    return f"{sample.seconds:.3g} s{memory}" + (f", {sample.trips} round trips" if sample.trips else "")


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def compare(chosen, root, server, options):
    """Prints the table. Gives the samples of each workload by tool, and whether every floor was met."""
    names = [FLOWSTONE.name, DBT2.name, DBT1.name, SQL]
    row("Workload", *names, "Ratio", "Floor")
    print("|---" * 7 + "|")
    results, met = {}, True
    for kind, size in chosen.items():
        workload = kind(size, server)
        tools = [FLOWSTONE, *(peer for peer in workload.peers if any(word in peer.name for word in options.peers))]
        samples = {tool.name: measure(workload, tool, root, options.seconds) for tool in tools}
        if workload.statements(root):
            samples[SQL] = measure(workload, None, root, options.seconds)
        results[workload] = samples

        own, judged = samples[FLOWSTONE.name], ["", ""]
        if kind.base:
            own_base = next((found for other, found in results.items() if type(other) is kind.base), {})
            base, floor, against = own_base.get(FLOWSTONE.name), kind.floor, "the " + kind.base.title.split(",")[0]
        else:
            against = workload.peers[0].name if workload.peers else ""
            base, floor = samples.get(against), workload.floor
        if base:
            ratio = base.seconds / own.seconds
            good = ratio >= (floor or 0) and own.megabytes < (workload.most_megabytes or float("inf"))
            judged = [f"{ratio:.3g}× {against}", (f"{floor:.2g}×" if floor else "") + ("" if good else ", **missed**")]
            met &= good
        row(workload.title.format(size=size), *(cell(samples.get(name)) for name in names), *judged)
    return results, met


def grow(chosen, root, server, options):
    row("Workload", "Flowstone", "At ten times the size", "Time", "Memory")
    print("|---" * 5 + "|")
    for kind, size in chosen.items():
        small, large = (measure(kind(size * times, server), FLOWSTONE, root, options.seconds) for times in (1, 10))
        ratios = [f"{large.seconds / small.seconds:.1f}×", f"{large.megabytes / small.megabytes:.1f}×"]
        row(kind.title.format(size=size), cell(small), cell(large), *ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [kind.__name__ for kind in SIZES | OTHERS | GROWING]
    parser.add_argument("--only", nargs="+", choices=[*names, "Maintenance"], help="workloads")
    parser.add_argument("--peers", nargs="*", choices=["1.12", "2.0"], default=["1.12", "2.0"])
    parser.add_argument("--seconds", type=float, default=10, help="repeat each tool's run for this long")
    parser.add_argument("--growth", action="store_true", help="time Flowstone alone, at one and ten times the size")
    parser.add_argument("--others", action="store_true", help="time the other commands, and ClickHouse's writes")
    parser.add_argument("--chart", type=Path, help="write the times to this SVG file")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it for a profiler")
    options = parser.parse_args()
    sizes = GROWING if options.growth else OTHERS if options.others else SIZES
    chosen = {kind: size for kind, size in sizes.items() if not options.only or kind.__name__ in options.only}
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).absolute()
        with running_server(Path(scratch), logs=["part_log"]) as server:
            if options.growth:
                return grow(chosen, root, server, options)
            results, met = compare(chosen, root, server, options)
            if "Maintenance" in options.only if options.only else not options.others:
                print()
                maintenance.report(root, server, [DBT2] if "2.0" in options.peers else [], row)
    if options.chart:
        options.chart.write_text(draw(results), encoding="utf-8")
    return not met


sys.exit(main())
