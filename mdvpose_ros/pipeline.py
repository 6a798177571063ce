"""From ticks of 2D keypoints to 3D people. The lifting node and `mdvpose process` both run this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from mdvpose_ros.arrays import Array
from mdvpose_ros.frame import Frame
from mdvpose_ros.fuse.association import Association
from mdvpose_ros.fuse.lifts import Lifts
from mdvpose_ros.fuse.people import People
from mdvpose_ros.fuse.report import Reporter
from mdvpose_ros.fuse.scene import Scene
from mdvpose_ros.fuse.views import REMEMBER, ViewTracker
from mdvpose_ros.fuse.world import World
from mdvpose_ros.lift.loading import load_lifter
from mdvpose_ros.settings import LiftSettings
from mdvpose_ros.sync.synchronizer import Tick


class Pipeline:
    def __init__(self, settings: LiftSettings, first_id: int = 1) -> None:
        self._lifter = load_lifter(settings)
        self._views = ViewTracker(settings.world_frame)
        self._people, self._world, self._association = People(), World(), Association()
        self._reporter = Reporter(settings.world_frame, first_id)

    @property
    def dropped(self) -> Counter[str]:
        """How many inputs were not used, by reason."""
        return self._views.dropped

    def step(self, tick: Tick) -> Scene:
        now, views, people, world = tick.stamp, self._views, self._people, self._world

        # Follow people in each image, and tell the lifter.
        self._lifter.forget(views.expire(now))
        for sightings in views.update(tick.frames, now):
            self._lifter.observe(sightings)
        active, cameras = views.active(now), views.cameras.values()
        people.refresh(active, now)
        world.predict(now, [p for p in people.all if 0 <= now - p.placed <= REMEMBER], cameras)
        if not active:
            return self._reporter.report(tick, [], cameras, None, world)

        # Lift all views in one batch, and fuse those of each person.
        lifts = Lifts(self._lifter, active, now)
        people.check_places(lifts, world, now)
        people.check_shapes(lifts, now)
        if groups := self._association.groups(people.all, lifts, world):
            people.fuse([people.merge(group, world) for group in groups], lifts)

        # Place them in the world, where cameras have poses.
        people.locate(lifts, world, now)
        return self._reporter.report(tick, people.visible, cameras, lifts, world)

    def sightings(self, tick: Tick) -> Iterator[tuple[int, Frame, Array]]:
        """After `step(tick)`: each track's id, with each newest frame and its keypoints there."""
        frames = {(frame.camera, frame.stamp): frame for frame in tick.frames}
        for person in self._people.visible:
            for view in person.seen:
                if person.id and (frame := frames.get((view.camera.name, view.stamp))):
                    yield person.id, frame, view.keypoints
