"""From ticks of 2D keypoints to 3D people. The lifting node and `mdvpose process` both run this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from mdvpose_ros.arrays import Array
from mdvpose_ros.calibration.upright import quarter_turns, turned
from mdvpose_ros.frame import Frame
from mdvpose_ros.fuse import screening
from mdvpose_ros.fuse.association import Association
from mdvpose_ros.fuse.following import ViewTracker
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.people import MAX_TRACKS, People
from mdvpose_ros.fuse.placing import Placing
from mdvpose_ros.fuse.report import Reporter
from mdvpose_ros.fuse.reunion import reunions
from mdvpose_ros.lift.loading import load_lifter
from mdvpose_ros.numerics import compiled
from mdvpose_ros.scene import Scene
from mdvpose_ros.settings import LiftSettings
from mdvpose_ros.sync.synchronizer import Tick


class Pipeline:
    def __init__(self, settings: LiftSettings, first_id: int = 1) -> None:
        self._lifter = load_lifter(settings)
        self._views = ViewTracker(settings.world_frame)
        self._people, self._placing, self._association = People(), Placing(), Association()
        self._reporter = Reporter(settings, first_id)
        compiled.warm()

    @property
    def dropped(self) -> Counter[str]:
        """How many inputs were not used, by reason."""
        return self._views.dropped

    def step(self, tick: Tick) -> Scene:
        """Take ticks in order. If time goes back, tracking starts afresh."""
        try:
            return self._step(tick)
        except np.linalg.LinAlgError:  # wild poses can take the filter beyond float64
            self.dropped["a tick broke the filter, which starts afresh"] += 1
            self._placing = Placing()
            return self._reporter.report(tick, [], [], None, self._placing)

    def _step(self, tick: Tick) -> Scene:
        now, views, people, placing = tick.stamp, self._views, self._people, self._placing
        if not (tick.frames or views.cameras or people.all or placing.world.real):  # all is idle
            return self._reporter.report(tick, [], [], None, placing)

        # Follow people in each image, and tell the lifter.
        self._lifter.forget(views.expire(now))
        for sightings in views.update(tick.frames, now):
            self._lifter.observe(sightings)
        active, cameras = views.active(now), list(views.cameras.values())

        # Lift all views in one batch. Each that has no person becomes one.
        lifts = Lifts(self._lifter, active, views.trails, cameras, now)
        if refused := people.refresh(screening.sound(active, lifts.table["oddness"]), now):
            self.dropped[f"over {MAX_TRACKS} people are tracked"] += refused
        placing.predict(people, cameras, now)
        if not people.visible:
            return self._reporter.report(tick, [], cameras, None, placing)

        # Let go of views that no longer fit, and fuse the rest.
        placing.check(people, lifts, now)
        people.check_shapes(lifts, now)

        # Join people who are one: across cameras, then across time.
        placing.admit(people, lifts, now)
        world = placing.world
        people.merge(self._association.groups(people.all, lifts, world), world, lifts)
        people.merge(reunions(people.all, world, now), world, lifts)

        # Place people and cameras together.
        placing.admit(people, lifts, now)
        placing.update(people, lifts, now)
        return self._reporter.report(tick, people.visible, cameras, lifts, placing)

    def sightings(self, tick: Tick) -> Iterator[tuple[int, Frame, Array]]:
        """After `step(tick)`: each track's id, with each newest frame and its keypoints there."""
        frames = {
            (frame.camera, frame.stamp): turned(frame, quarter_turns(frame.pose))
            for frame in tick.frames
        }
        for person in self._people.visible:
            for view in person.seen:
                if person.id and (frame := frames.get((view.camera.name, view.stamp))):
                    yield person.id, frame, self._views.trails["keypoints"][view.trail].copy()
