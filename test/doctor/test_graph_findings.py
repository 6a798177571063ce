from types import SimpleNamespace

from mdvpose_ros.doctor.graph import TICK, Observed, check_graph
from mdvpose_ros.doctor.install import attempt
from mdvpose_ros.recordings.survey import KEYPOINTS, SKELETONS


def sound():
    seen = Observed(types={"/k": KEYPOINTS, "/t": TICK, "/s": SKELETONS})
    seen.publishers = {"/k": ["/camera"], "/t": ["/sync"], "/s": ["/lifter"]}
    seen.subscribers = {"/k": ["/sync"], "/t": ["/lifter"], "/s": []}
    seen.last = dict.fromkeys(seen.types, SimpleNamespace(ids=[], cameras=["a"], relative=[]))
    seen.diagnostics = {"/motor: node": (2, "not one of ours")}
    return seen


def faults(seen):
    return "\n".join(text for verdict, text in check_graph(seen) if verdict != "ok")


def test_each_break_in_the_chain_is_named():
    seen = sound()
    assert not faults(seen)
    seen.types["/clock"], seen.publishers["/clock"], seen.subscribers["/clock"] = "", [], ["/sync"]
    assert "nothing publishes /clock, which stops /sync" in faults(seen)
    (seen := sound()).publishers["/s"] *= 2
    assert "run the fusion only once" in faults(seen)
    (seen := sound()).subscribers["/t"] = []
    assert "no lifter listens to /t" in faults(seen)
    del (seen := sound()).last["/k"]
    assert faults(seen) == "/k is silent"


def test_a_broken_package_is_a_finding_with_a_remedy():
    verdict, text = attempt("bags", lambda: __import__("no_such_package"), "run pip")
    assert verdict == "FAULT" and text.endswith("No module named 'no_such_package'; run pip")
