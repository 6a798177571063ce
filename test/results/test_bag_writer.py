"""Bags, read by the MCAP project's own reader."""

import tracemalloc

import numpy as np
import pytest
import yaml
from made_up import person, scene
from rosbags.highlevel import AnyReader

from mdvpose_ros.errors import InputError
from mdvpose_ros.results.bag_writer import scene_bag

TOPICS = ["/mdvpose/skeletons", "/tf", "/mdvpose/markers"]


def written(path, scenes):
    with scene_bag(path) as write:
        for each in scenes:
            write(each)
    return path


def test_another_reader_opens_it_with_the_definitions_inside(tmp_path):
    reading, decoding = map(pytest.importorskip, ("mcap.reader", "mcap_ros2.decoder"))
    scenes = [scene(*map(person, range(i % 3)), at=i / 30) for i in range(9)]
    with written(tmp_path / "walk.mcap", scenes).open("rb") as file:
        reader = reading.make_reader(file, True, [decoding.DecoderFactory()])
        assert reader.get_header().profile == "ros2"
        assert reader.get_summary().statistics.message_count == 27
        (record,) = reader.iter_metadata()
        rows = list(reader.iter_decoded_messages())
    assert list(tmp_path.iterdir()) == [tmp_path / "walk.mcap"]
    assert yaml.safe_load(record.metadata["serialized_metadata"])["version"] == 8
    assert [row.channel.topic for row in rows] == TOPICS * 9
    assert [row.message.log_time for row in rows[::3]] == [each.stamp for each in scenes]
    skeletons, tf, markers = (row.decoded_message for row in rows[-3:])
    assert (np.reshape(skeletons.joints, (2, 17, 3))[1] == person(1).joints).all()
    bodies = {item.child_frame_id: item.transform for item in tf.transforms}
    assert bodies["body_p1"].translation.y == person(1).position[1]
    assert [m.text for m in markers.markers if m.ns == "labels"] == skeletons.bodies == ["p0", "p1"]


def test_the_order_is_kept_where_stamps_jump_back(tmp_path):
    path = written(tmp_path / "loop.mcap", [scene(at=at) for at in (5, 6, 1, 2)])
    with AnyReader([path]) as reader:
        rows = [row for row in reader.messages() if row[0].topic == TOPICS[0]]
        stamps = [reader.deserialize(data, c.msgtype).header.stamp.sec for c, _, data in rows]
    assert np.diff(stamps).tolist() == [1, -5, 1]
    assert np.diff([time for _, time, _ in rows]).tolist() == [10**9, 1, 10**9]


def test_a_failure_leaves_the_old_bag_and_nothing_else(tmp_path):
    path = written(tmp_path / "walk.mcap", [scene(person())])
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), scene_bag(path) as write:
        write(scene())
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before
    with pytest.raises(InputError, match="not a plain file"):
        written(tmp_path, [])


def test_memory_does_not_grow_with_length(tmp_path):
    people, peaks = tuple(map(person, range(4))), []
    with scene_bag(tmp_path / "long.mcap") as write:
        tracemalloc.start()
        for part in range(3):
            for tick in range(100):
                write(scene(*people, at=4 * part + tick / 25))
            peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[0] < 200_000  # those 200 scenes are 5 MB
