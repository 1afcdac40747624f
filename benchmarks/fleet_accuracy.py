"""The work list's rules against acting on every finding, on a simulated fleet with growing faults.

A unit is measured daily for a year. Its score is standard normal when healthy, made of a part that
stays with the unit and a part that is new each day. The alarm stands where 1% of healthy findings
pass it. A fault adds a level that grows in a straight line, and at a level of 8 the unit fails.
Severity is 0.5 at the alarm, and 0.8 at a score of 6.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
from harness import print_table

from lineside.fleet.rules import Rules, Seen, judge

DAYS, N_HEALTHY, N_FAILING = 365, 2000, 1000
ALARM, SEVERE, FAILURE = 2.326, 6.0, 8.0
TIMES = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in range(DAYS)]
WAYS = {
    "every finding": Rules(in_a_row=1),
    "the default rules": Rules(),
    "`in_a_row=3`, `repeats=4`": Rules(in_a_row=3, repeats=4),
}


def severities(rng: np.random.Generator, level: np.ndarray, lasting: float) -> np.ndarray:
    """Shape (units, days). `lasting` is the share of the variance that stays with a unit."""
    own = np.sqrt(lasting) * rng.standard_normal((len(level), 1))
    score = level + own + np.sqrt(1 - lasting) * rng.standard_normal(level.shape)
    return np.interp(score, [-3, ALARM, SEVERE, 10], [0, 0.5, 0.8, 1])


def call_outs(course: np.ndarray, rules: Rules) -> Iterator[int]:
    """The days on which somebody is sent. Each visit starts the unit's history afresh."""
    start = 0
    for day in np.flatnonzero(course >= 0.5):  # only a fault can raise the action that far
        recent = [
            Seen(d, TIMES[d], "fault" if course[d] >= 0.5 else "no_fault", course[d])
            for d in range(max(start, day + 1 - rules.window), day + 1)
        ]
        severe = recent[-1] if course[day] >= rules.act_severity else None
        if judge(rules, recent, recent, severe).action in ("inspect", "act"):
            yield day
            start = day + 1


def compare(lasting: float) -> list[list[object]]:
    """A row for each way of acting, on one fleet."""
    rng = np.random.default_rng(0)
    healthy = severities(rng, np.zeros((N_HEALTHY, DAYS)), lasting)
    lives = rng.integers(30, 181, N_FAILING)
    growing = severities(rng, FAILURE * np.arange(181) / lives[:, None], lasting)
    outcomes = []
    for rules in WAYS.values():
        n_false = sum(len(list(call_outs(course, rules))) for course in healthy)
        days = [
            next(call_outs(c[:life], rules), life) for c, life in zip(growing, lives, strict=True)
        ]
        outcomes.append((n_false, np.array(days)))
    n_single, single = outcomes[0]
    return [
        [
            f"{lasting:.0%}",
            name,
            f"{n_false / N_HEALTHY:.2f}",
            f"{n_false / n_single:.1%}",
            f"{np.median(called - single):.0f} / {np.percentile(called - single, 95):.0f}",
            f"{np.median(lives - called):.0f} / {(lives - called).min()}",
        ]
        for name, (n_false, called) in zip(WAYS, outcomes, strict=True)
    ]


def main() -> None:
    header = ["Lasting part", "Acting on", "False call-outs a unit-year", "Share"]
    header += ["Delay in days, median / 95%", "Days left, median / least"]
    rows = [row for lasting in (0, 0.25, 0.5) for row in compare(lasting)]
    print_table(header, rows, name="fleet-call-outs")


if __name__ == "__main__":
    main()
