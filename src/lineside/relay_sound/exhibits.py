"""The evidence of a finding: the clicks, their timing, and the most telling one to see and hear."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lineside.dsp.clicks import HOP_S, impact_times
from lineside.dsp.frames import excerpt, median
from lineside.evidence import Curves, Evidence, Mark, Measurement, Series, Sound
from lineside.finding import Assessment
from lineside.message import Message
from lineside.recording import Array
from lineside.relay_sound.cases import Take
from lineside.relay_sound.clips import LEAD_S, ClipSettings, Heard
from lineside.relay_sound.operations import PICK_UP, RELEASE, UNTOLD
from lineside.workflow.table import Table

_MOST_LISTED = 200
_MOST_TIMED = 3
_IMPACTS_WITHIN_S = 0.12
# Impacts closer together than this are one part bouncing.
_BOUNCE_GAP_S = 0.006
_KINDS = {PICK_UP: "pick_up", RELEASE: "release", UNTOLD: "click"}
_KIND_TITLES = {
    PICK_UP: Message("Pick-up"),
    RELEASE: Message("Release"),
    UNTOLD: Message("Click"),
}


def with_evidence(
    found: Assessment,
    heard: Heard,
    settings: ClipSettings,
    suspect: Array,
    labels: Sequence[str | None],
    telling: int,
) -> Assessment:
    """Add what the recording shows.

    Parameters
    ----------
    suspect, labels
        For each clip, whether it does not sound healthy, and what it sounds like.
    telling
        The clip to show and play.
    """
    take = heard.take
    assert take is not None
    clicks = settings.cut == "clicks" and not heard.clickless
    evidence: list[Evidence] = []
    warnings = list(heard.warnings)
    if settings.cut == "clicks":
        count = len(take.operations.onsets_s)
        evidence += [Measurement("clicks", Message("Clicks"), count), *_timing(take)]
    if clicks:
        evidence += [
            Measurement("suspect_clicks", Message("Suspect clicks"), int(suspect.sum())),
            _listing(heard, suspect, labels),
        ]
    if found.verdict == "no_fault" and suspect.any():
        at_s = heard.times_s[suspect][0]
        warnings.append(Message("An odd sound at {at_s:.1f} s was taken for a stray.", at_s=at_s))
    start = round((heard.times_s[telling] - LEAD_S * clicks) * take.sample_rate)
    clip = excerpt(take.samples, start, round((settings.clip_s or 0) * take.sample_rate))
    evidence += [
        _overview(take, heard, suspect, clicks),
        Sound(
            "sound",
            Message("The sound at {at_s:.2f} s", at_s=heard.times_s[telling]),
            clip,
            take.sample_rate,
        ),
    ]
    return replace(
        found,
        evidence=(*found.evidence, *evidence),
        warnings=(*found.warnings, *warnings),
    )


def _timing(take: Take) -> list[Measurement]:
    """Medians over each kind of operation, of what can be heard of its impacts."""
    onsets_s, kinds, _, _ = take.operations
    rate, measured = take.sample_rate, []
    each = {kind: onsets_s[kinds == kind] for kind in sorted(set(kinds.tolist()), reverse=True)}
    timed = {kind: own[:: -(-len(own) // _MOST_TIMED)].tolist() for kind, own in each.items()}
    starts = [round((at_s - 0.005) * rate) for own in timed.values() for at_s in own]
    clips = [excerpt(take.samples, start, round(_IMPACTS_WITHIN_S * rate)) for start in starts]
    heard = iter(impact_times(np.array(clips), rate) if clips else ())
    for kind, own in timed.items():
        name, title = _KINDS[kind], _KIND_TITLES[kind]
        figures = [_impacts(next(heard).tolist()) for _ in own]
        impacts, span_ms, bounce_ms = median(np.array(figures)).tolist()
        measured += [
            Measurement(f"{name}_impacts", Message("{kind}: impacts", kind=title), impacts),
            Measurement(
                f"{name}_duration",
                Message("{kind}: first to last impact", kind=title),
                span_ms,
                "ms",
            ),
            Measurement(f"{name}_bounce", Message("{kind}: bounce", kind=title), bounce_ms, "ms"),
        ]
    if len(onsets_s) > 1:
        interval_s = float(median(np.diff(onsets_s)))
        measured.append(Measurement("interval", Message("Time between clicks"), interval_s, "s"))
    return measured


def _impacts(times_s: list[float]) -> tuple[int, float, float]:
    """Their number, the milliseconds that they span, and those of the longest quick run."""
    if not times_s:
        return 1, 0.0, 0.0
    run_s = longest_s = 0.0
    for earlier, later in pairwise(times_s):
        run_s = run_s + later - earlier if later - earlier <= _BOUNCE_GAP_S else 0.0
        longest_s = max(longest_s, run_s)
    return len(times_s), 1000 * (times_s[-1] - times_s[0]), 1000 * longest_s


def _listing(heard: Heard, suspect: Array, labels: Sequence[str | None]) -> Table:
    """Every click; of very many, the suspect ones before the rest."""
    listed = np.sort(np.argsort(~suspect, kind="stable")[:_MOST_LISTED]).tolist()
    return Table(
        "operations",
        Message("The clicks"),
        (Message("Click"), Message("Time (s)"), Message("Operation"), Message("Sounds like")),
        tuple((i + 1, float(heard.times_s[i]), _KINDS[heard.kinds[i]], labels[i]) for i in listed),
    )


def _overview(take: Take, heard: Heard, suspect: Array, clicks: bool) -> Curves:
    envelope_db = take.operations.envelope_db
    marked = [(Message("Suspect"), heard.times_s[suspect], "bad")]
    if clicks:
        marked += [
            (
                title,
                heard.times_s[(heard.kinds == kind) & ~suspect],
                "good" if kind > 0 else "neutral",
            )
            for kind, title in _KIND_TITLES.items()
        ]
        marked.append((Message("Too faint to be this relay"), take.operations.others_s, "doubt"))
    return Curves(
        "recording",
        Message("The recording"),
        Message("Time (s)"),
        Message("Level above the background (dB)"),
        (Series(np.arange(len(envelope_db)) * HOP_S, np.maximum(envelope_db, 0)),),
        tuple(
            Mark(title, tuple(at[:_MOST_LISTED].tolist()), tone)  # type: ignore[arg-type]
            for title, at, tone in marked
            if len(at)
        ),
    )
