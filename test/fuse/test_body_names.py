from mdvpose_ros.frame import SECOND
from mdvpose_ros.fuse.body_names import POOL, BodyNames


def test_passers_by_share_few_names_and_never_within_20_seconds():
    names, last = BodyNames(), {}
    for second in range(5000):
        ids = [0, second + 1, second + 2]
        for track, name in zip(ids, names.assign(ids, second * SECOND), strict=True):
            owner, seen = last.get(name, (track, second))
            assert owner == track or second - seen > 20
            last[name] = (track, second)
    assert len(last) < 30 and last["p0"][0] == 0


def test_the_pool_is_bounded():
    assert BodyNames().assign(range(POOL + 2), 0)[-3:] == [f"p{POOL - 1}", "", ""]
