"""The synchronizer in a user's own chain, with the real message_filters where it is installed."""

import time

import pytest
from fleet import Fleet
from mdvpose_ros.msg import Keypoints
from sensor_msgs.msg import Imu

from mdvpose_ros.errors import InputError
from mdvpose_ros.nodes.base import KEYPOINTS_QOS
from mdvpose_ros.nodes.filter import Signal, TickSynchronizer
from mdvpose_ros.nodes.messages import header


def own_subscriber(node, kind, topic, qos_profile):
    source = Signal()
    node.create_subscription(kind, topic, source.signalMessage, qos_profile)
    return source


@pytest.fixture(params=["own", "message_filters"])
def inputs(request, graph):
    real = request.param != "own"
    subscriber = pytest.importorskip("message_filters").Subscriber if real else own_subscriber
    topics = {"/mdvpose/keypoints": Keypoints, "/imu": Imu, "/silent": Keypoints}
    return [subscriber(graph.node, topics[t], t, qos_profile=KEYPOINTS_QOS) for t in topics]


def test_each_input_is_an_argument_and_a_silent_one_stalls_nothing(graph, inputs):
    fleet, calls = Fleet(graph), []
    imu = graph.node.create_publisher(Imu, "/imu", 10)
    fleet.spoil = lambda frame: imu.publish(Imu(header=header(frame.stamp))) or [frame]
    synchronizer = TickSynchronizer(graph.node, inputs, rate=10, max_wait=0.02)
    synchronizer.registerCallback(lambda *messages: calls.append(messages), "extra")
    graph.until(lambda: sum(all(call[:2]) for call in calls) > 3, meanwhile=fleet)
    keypoints, motion, silent, extra = next(call for call in calls if all(call[:2]))
    assert (keypoints.camera, type(motion), silent, extra) == ("cam0", Imu, None, "extra")
    assert {each.camera for each in synchronizer.last.health} == {"cam0", "input 1"}


def test_it_chains_with_the_real_filters_and_goes_on_where_the_approximate_one_stalls(graph):
    filters = pytest.importorskip("message_filters")
    fleet, stalled = Fleet(graph), []
    inputs = [
        filters.Cache(filters.Subscriber(graph.node, Keypoints, topic, qos_profile=KEYPOINTS_QOS))
        for topic in ("/mdvpose/keypoints", "/silent")
    ]
    approximate = filters.ApproximateTimeSynchronizer(inputs, 10, 0.05)
    approximate.registerCallback(lambda *messages: stalled.append(messages))
    cache = filters.Cache(TickSynchronizer(graph.node, inputs).ticks, 1000)
    graph.until(lambda: sum(len(tick.frames) for tick in cache.cache_msgs) > 10, meanwhile=fleet)
    assert not stalled and cache.getLast().cameras == ["cam0"]


def test_a_callback_that_raises_leaves_it_working(graph):
    calls, source = [], Signal()
    synchronizer = TickSynchronizer(graph.node, [source])
    synchronizer.registerCallback(lambda message: calls.append(message) or 1 / (len(calls) - 1))

    def send():
        source.signalMessage(Imu(header=header(time.time_ns())))

    with pytest.raises(ZeroDivisionError):
        graph.until(lambda: False, meanwhile=send)
    graph.until(lambda: len(calls) > 2, meanwhile=send)


def test_the_approximate_synchronizers_arguments_are_refused_by_name(graph):
    with pytest.raises(InputError, match="unknown key 'slop'"):
        TickSynchronizer(graph.node, [], slop=0.1)
