"""What the graph published during the demo."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from mdvpose_ros.frame import SECOND, Frame
from mdvpose_ros.render.stage import Drawing


@dataclass
class Recording:
    frames: list[Frame] = field(default_factory=list)
    views: dict[int, dict[int, int]] = field(default_factory=dict)  # by stamp, then track id
    drawings: dict[int, list[Drawing]] = field(default_factory=dict)  # by stamp

    def ticks(self) -> list[int]:
        """The stamps of the ticks while the cameras ran."""
        stamps = [frame.stamp for frame in self.frames]
        return [stamp for stamp in self.views if stamps and min(stamps) <= stamp <= max(stamps)]

    def summary(self) -> str:
        lines = []
        for camera in sorted({frame.camera for frame in self.frames}):
            own = [frame for frame in self.frames if frame.camera == camera]
            gaps = np.diff([own[0].stamp] + [frame.stamp for frame in own]) / SECOND
            lines.append(
                f"{camera}: {len(own)} frames at {1 / max(np.median(gaps), 1e-3):.0f} Hz, "
                f"{sum(len(frame.people) > 0 for frame in own)} with a person, "
                f"longest gap {gaps.max():.1f} s"
            )
        ticks = [self.views[stamp] for stamp in self.ticks()]
        lines.append(f"{sum(map(bool, ticks))} of {len(ticks)} ticks had a skeleton")
        tracks = sum(map(Counter, ticks), Counter[int]())  # by ticks times views
        for number, (track, total) in enumerate(tracks.most_common(), 1):
            count = sum(track in tick for tick in ticks)
            views = total / count
            lines.append(
                f"track {number}: {count} ticks, fused from {views:.1f} cameras on average"
            )
        return "\n".join(lines)
