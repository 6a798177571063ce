from string import ascii_lowercase

from mdvpose_ros.frame import SECOND
from mdvpose_ros.messages.body_names import POOL, BodyNames, next_letter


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


def test_each_start_takes_the_next_letter(tmp_path):
    note = tmp_path / "new" / "letter"
    letters = [next_letter(note) for _ in range(27)]
    assert len(set(letters)) == 26 and letters[0] == letters[26]
    assert BodyNames(letters[0]).assign([5], 0) == [f"{letters[0]}0"]


def test_a_spoilt_or_unwritable_note_still_gives_a_letter(tmp_path):
    (tmp_path / "letter").write_bytes(b"\xff")
    assert {next_letter(tmp_path / "letter"), next_letter(tmp_path)} <= set(ascii_lowercase)
