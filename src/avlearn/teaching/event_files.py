"""Events as a clip table, as subtitles, and as a page with a timeline."""

import html
from collections import defaultdict
from pathlib import Path

from avlearn.phrases import clock, printable
from avlearn.teaching.finding import Event
from avlearn.teaching.found_tables import HEADER, table_row, url_from


def table(events: list[Event], folder: Path) -> str:
    return HEADER + "".join(table_row(e.video, e.label, (e.start, e.end), e.score, folder) for e in events)


def webvtt(events: list[Event]) -> str:
    cues = []
    for event in sorted(events, key=lambda each: each.start):
        start, end = (clock(time, digits=3).zfill(len("00:00:00.000")) for time in (event.start, event.end))
        cues.append(f"\n{start} --> {end}\n{html.escape(printable(event.label), quote=False)}\n")
    return "WEBVTT\n" + "".join(cues)


def page(events: list[Event], ends: dict[str, float], folder: Path) -> str:
    """`ends` has each video's length."""
    from avlearn.report.page.templates import small_page

    by_video = defaultdict(list)
    for event in events:
        by_video[event.video].append(event)
    videos = [
        {
            "name": printable(Path(video).name),
            "url": url_from(folder, video),
            "seconds": end,
            "events": by_video[video],
        }
        for video, end in ends.items()
    ]
    return small_page("events.html", script="events.js", title="Events", videos=videos, clock=clock)
