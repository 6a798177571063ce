import importlib.util

import pytest

if not importlib.util.find_spec("rclpy"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def graph():
    from graph import Graph

    from mdvpose_ros.nodes.runner import Session

    with Session() as session:
        graph = Graph(session)
        yield graph
        graph.executor.shutdown()
