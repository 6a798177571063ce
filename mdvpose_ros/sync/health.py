"""How each camera is doing, and the words for what can ail one."""

from __future__ import annotations

from dataclasses import dataclass, field

OK, SILENT = "ok", "silent"
INVALID = "invalid"  # its reasons are the messages of `InputError`

OLD = "stamp is over 1 s old: its clock is behind, or its link is slow"
LAGGING = "stamp is over 0.4 s older than other cameras': its clock is behind, or its link is slow"
ZERO = "stamp is zero: its driver does not set it"
FUTURE = "stamp is in the future: its clock is ahead"
REPEATED = "stamp is repeated: it is frozen, or its frames are sent twice"
STILL = "keypoints are those of the frame before: its image is frozen"
DISORDERED = "stamp is older than a frame that was already used"
TWIN = "two publishers share its name, or its pose jumps to and fro"
FLOOD = "over 64 frames in a tick"

# The state of a camera whose frames keep being dropped for each reason.
STATES = {
    OLD: "behind",
    LAGGING: "behind",
    ZERO: "unstamped",
    FUTURE: "ahead",
    REPEATED: "frozen",
    STILL: "frozen",
    DISORDERED: "disordered",
    TWIN: "duplicate",
    FLOOD: "flooding",
}


@dataclass(frozen=True)
class Health:
    camera: str
    state: str  # OK, SILENT, INVALID or one of STATES
    cause: str = ""  # of a state other than OK, in words
    rate: float = 0.0  # frames used in a second
    delay: float = 0.0  # seconds from stamp to arrival: the median of its last frames, used or not
    used: int = 0  # frames
    dropped: dict[str, int] = field(default_factory=dict)  # frames, by reason
