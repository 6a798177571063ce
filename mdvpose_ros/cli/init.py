"""`mdvpose init`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from typing import Any

import yaml

from mdvpose_ros.errors import InputError
from mdvpose_ros.io.atomic import replacing
from mdvpose_ros.io.video import Video
from mdvpose_ros.messages.calibration import info_topic
from mdvpose_ros.recordings.kinds import Kind
from mdvpose_ros.recordings.request import Request
from mdvpose_ros.recordings.survey import KEYPOINTS, Survey, camera_names
from mdvpose_ros.rig import Rig
from mdvpose_ros.settings import CameraSettings

LISTEN_S = 3


def main(arguments: Namespace) -> None:
    output, request = arguments.output, Request.of_command(vars(arguments))
    if output.is_file():
        raise InputError(f"{output} exists; name another with -o, or remove it")
    if request.paths[Kind.STREAM] or request.paths[Kind.KEYPOINTS] or request.paths[Kind.RIG]:
        raise InputError("give a bag, videos, or nothing for the live graph")
    survey = _survey(request)
    topics = request.topics(survey, images=True)
    world = request.world(survey, topics)
    cameras = {name: _written(camera) for name, camera in topics.items()}
    for name, camera in topics.items():
        if lack := survey.lack(camera.topic, camera, world):
            request.note(f"camera {name}: {lack}")
    videos = request.files()
    for safe, (name, path) in zip(camera_names(list(videos)), videos.items(), strict=True):
        with Video(path):
            place = os.path.relpath(path.resolve(), output.resolve().parent)
        cameras[safe] = {"video": place, **_written(request.cameras.settings(name))}
    if not cameras and not survey.topics(KEYPOINTS):
        causes = "; ".join(request.notes) or "there are no image topics"
        raise InputError(f"no camera was found: {causes}")
    rig = {"cameras": cameras, "world_frame": world}
    Rig.parse(rig, "")
    remarks = ["docs/rig.md lists every key.", *request.remarks()]
    text = "".join(f"# {''.join(filter(str.isprintable, line))}\n" for line in remarks)
    with replacing(output) as temporary:
        body = yaml.safe_dump(rig, sort_keys=False, default_flow_style=None, width=200)
        temporary.write_text(text + body, encoding="utf-8")
    title = f"{output}: cameras {', '.join(cameras) or 'come as keypoints'}"
    print("\n  ".join([title, *request.remarks()]), file=sys.stderr)


def _survey(request: Request) -> Survey:

    if bags := request.paths[Kind.BAG]:
        from mdvpose_ros.recordings.bags import Bag

        with Bag(bags[0]) as bag:
            return bag.survey()
    if request.paths[Kind.VIDEO]:
        return Survey()
    from mdvpose_ros.nodes.surveying import observe

    return observe(LISTEN_S).survey


def _written(camera: CameraSettings) -> dict[str, Any]:
    values = camera.model_dump(mode="json", exclude_defaults=True)
    if camera.camera_info == info_topic(camera.topic):
        del values["camera_info"]
    return values
