"""Follows the data through a running graph, and says where it stops."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from mdvpose_ros.doctor.finding import Finding
from mdvpose_ros.recordings.survey import IMAGES, KEYPOINTS, SKELETONS, Survey, absolute
from mdvpose_ros.rig import Rig

TICK, DIAGNOSTICS = "mdvpose_ros/msg/Tick", "/diagnostics"


@dataclass
class Observed:
    survey: Survey = field(default_factory=Survey)  # of the topics that have publishers
    # By topic:
    types: dict[str, str] = field(default_factory=dict)
    publishers: dict[str, list[str]] = field(default_factory=dict)  # nodes
    subscribers: dict[str, list[str]] = field(default_factory=dict)
    last: dict[str, Any] = field(default_factory=dict)  # of our own messages
    diagnostics: dict[str, tuple[int, str]] = field(default_factory=dict)  # by name: level, text

    def nodes(self, kind: str, ends: dict[str, list[str]]) -> list[str]:
        return [node for topic in ends if self.types[topic] == kind for node in ends[topic]]

    def ours(self) -> set[str]:
        kinds = KEYPOINTS, TICK, SKELETONS
        return {node for kind in kinds for node in self.nodes(kind, self.publishers)}


def check_graph(seen: Observed) -> Iterator[Finding]:
    ours = seen.ours()
    yield Finding("ok", f"graph: {', '.join(sorted(ours))}")
    for topic, kind in sorted(seen.types.items()):
        waiting = ", ".join(sorted(ours.intersection(seen.subscribers[topic])))
        if waiting and not seen.publishers[topic]:
            if topic == "/clock":
                cure = "play the bag with --clock, or turn use_sim_time off"
                yield Finding("FAULT", f"nothing publishes /clock, which stops {waiting}; {cure}")
            elif kind in (*IMAGES, KEYPOINTS, TICK):
                others = seen.survey.topics(*IMAGES) if kind in IMAGES else seen.survey.topics(kind)
                hint = f"; there is {', '.join(others[:8])}" if others else ""
                yield Finding("FAULT", f"nothing publishes {topic}, which {waiting} needs{hint}")
        elif kind in (KEYPOINTS, TICK, SKELETONS) and seen.publishers[topic]:
            yield from _check_topic(seen, topic, kind)
    for name, (level, text) in sorted(seen.diagnostics.items()):
        if level and name.partition(":")[0] in ours:
            yield Finding("note" if level == 1 else "FAULT", f"{name}: {text}")


def _check_topic(seen: Observed, topic: str, kind: str) -> Iterator[Finding]:
    publishers, last = seen.publishers[topic], seen.last.get(topic)
    if kind != KEYPOINTS and len(publishers) > 1:
        yield Finding("FAULT", f"{len(publishers)} nodes publish {topic}; run the fusion only once")
    if kind != SKELETONS and not seen.ours().intersection(seen.subscribers[topic]):
        needed = "synchronizer" if kind == KEYPOINTS else "lifter"
        yield Finding("FAULT", f"no {needed} listens to {topic}; start one in that namespace")
    if last is None:
        yield Finding("FAULT", f"{topic} is silent")
    elif kind == SKELETONS and not last.cameras:
        yield Finding("FAULT", f"{topic}: no camera is alive")
    elif kind == SKELETONS:
        yield Finding("ok", f"{topic}: {len(last.ids)} tracked by {', '.join(last.cameras)}")
        if any(last.relative):
            yield Finding("note", "some people are relative to a camera, since it has no pose")


def check_cameras(rig: Rig, survey: Survey) -> Iterator[Finding]:
    """What each of the rig's image topics gives."""
    for name, camera in rig.cameras.items():
        if not camera.topic:
            continue
        topic = absolute(camera.topic)
        if cause := survey.objection(topic):
            yield Finding("FAULT", f"camera {name}: {topic} cannot be used: {cause}")
        elif lack := survey.lack(topic, camera, rig.world_frame):
            yield Finding("note", f"camera {name}: {lack}")
        else:
            yield Finding("ok", f"camera {name}: images, intrinsics and pose")
