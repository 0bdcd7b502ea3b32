"""Whole networks on each engine, in turns: time, share of the cores' peak, and memory."""

import time
from collections import defaultdict
from functools import partial
from itertools import product
from operator import itemgetter
from statistics import geometric_mean

import torch
from threadpoolctl import threadpool_limits

from benchmarks.contenders import Contender, peers
from benchmarks.hardware import peak_gflops
from benchmarks.inputs import INPUTS, repeated
from benchmarks.memory import peak_megabytes
from benchmarks.tables import heading, row

BACKBONES = ("minkunet_small", "minkunet14a", "minkunet34c")
WORKS = ("inference", "training")
TOLERANCE = {
    "bf16": 0.03,
    "spconv fp16": 0.03,
}  # Of the logits' spread; the others get a thousandth.


def seconds(job):
    start = time.perf_counter()
    job()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def check_agreement(contenders):
    """With a batch's statistics, or untrained layers would shrink any difference away."""
    logits = {}
    for contender in contenders:
        # On more threads, spconv gets some rows wrong.
        with threadpool_limits(1 if contender.name == "spconv" else None), torch.no_grad():
            contender.network.train()
            logits[contender.name] = contender.logits()
    expected = logits["fp32"]
    for name, found in logits.items():
        error = (found - expected).std() / expected.std()
        if not error < TOLERANCE.get(name, 0.001):
            raise SystemExit(f"{name}'s logits are {error:.1%} off those of native fp32")


def race(contenders, work, rounds):
    """Each contender's best time. The first round tries all its thread settings."""
    times = {contender.name: [] for contender in contenders}
    for _, contender in product(range(rounds), contenders):
        tried = times[contender.name]
        for threads in [min(tried, key=itemgetter(0))[1]] if tried else contender.thread_choices:
            with threadpool_limits(threads):
                tried.append((seconds(getattr(contender, work)), threads))
    return {name: min(map(itemgetter(0), tried)) for name, tried in times.items()}


def report_speed(options):
    precisions, device, cells = options.precisions, options.device, defaultdict(list)
    peaks = {precision: peak_gflops(precision, device) for precision in precisions}
    print("Peak GFLOP/s:", ", ".join(f"{peak:.0f} in {name}" for name, peak in peaks.items()))
    names, against = [*peers(device), *precisions], list(product(precisions, peers(device)))
    heading(
        "Input",
        "Network",
        "Work",
        *(f"{name}, s" for name in names),
        *(f"{ours} against {peer}" for ours, peer in against),
        *(f"{precision} GFLOP/s (of peak)" for precision in precisions),
    )
    for name, backbone in product(options.inputs, options.backbones):
        given = INPUTS[name](options.data, options.tuning)
        contenders = [Contender(engine, backbone, given, device) for engine in names]
        check_agreement(contenders)
        forward = contenders[-1].gigaflop()
        for work, gigaflop in zip(WORKS, (forward, 3 * forward), strict=True):
            times = race(contenders, work, options.rounds)
            for ours, peer in against:
                cells[ours, peer].append(times[peer] / times[ours])
            rates = {precision: gigaflop / times[precision] for precision in precisions}
            row(
                name,
                backbone.removeprefix("minkunet").strip("_"),
                work,
                *(f"{value:.3g}" for value in times.values()),
                *(f"{ratios[-1]:.1f}×" for ratios in cells.values()),
                *(f"{rate:.0f} ({rate / peaks[p]:.0%})" for p, rate in rates.items()),
            )
    heading("Native", "against", "geometric mean", "least")
    for pair, ratios in cells.items():
        row(*pair, f"{geometric_mean(ratios):.1f}×", f"{min(ratios):.1f}×")


def report_memory(options):
    heading("Input", "Network", "MinkowskiEngine, MB", *(f"{p}, MB" for p in options.precisions))
    for name, backbone in product(options.inputs, options.backbones):
        given = INPUTS[name](options.data, options.tuning)
        engines = "MinkowskiEngine", *options.precisions
        peer, *ours = (peak_megabytes(engine, backbone, given) for engine in engines)
        row(name, backbone, f"{peer:.0f}", *(f"{size:.0f} ({size / peer:.0%})" for size in ours))


def report_scaling(options):
    heading("Ten times the points, 14A", "Precision", *WORKS, "memory")
    one = INPUTS["street 15 cm"](options.data, options.tuning)
    sizes = one, repeated(one, 10)
    for precision in options.precisions:
        small, large = (Contender(precision, "minkunet14a", given) for given in sizes)
        ratios = []
        for work in WORKS:
            jobs = [partial(seconds, getattr(contender, work)) for contender in (small, large)]
            times = [[job() for job in jobs] for _ in range(options.rounds + 1)]
            ratios.append(min(b for _, b in times) / min(a for a, _ in times))
        less, more = (peak_megabytes(precision, "minkunet14a", given) for given in sizes)
        row(f"{sum(sizes[1].sizes):,}", precision, *(f"{r:.1f}×" for r in (*ratios, more / less)))
