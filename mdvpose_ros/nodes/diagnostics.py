"""What nodes say on `/diagnostics`."""

from __future__ import annotations

from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from mdvpose_ros.sync import health

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
BLIND = "no camera alive, so nobody can be seen"


class Status(NamedTuple):
    level: bytes
    text: str
    values: tuple[tuple[str, object], ...] = ()


def from_status(status: Status, name: str, hardware: str) -> DiagnosticStatus:
    values = [KeyValue(key=key, value=str(value)) for key, value in status.values]
    return DiagnosticStatus(
        level=status.level, name=name, message=status.text, hardware_id=hardware, values=values
    )


def of_camera(camera: health.Health, alive: bool) -> Status:
    """Cause and consequence."""
    values = (
        ("state", camera.state),
        ("rate (Hz)", f"{camera.rate:.1f}"),
        ("delay (s)", f"{camera.delay:.3f}"),
        ("frames used", camera.used),
        *camera.dropped.items(),
    )
    if camera.state == health.OK:
        return Status(OK, "in use", values)
    if alive:
        return Status(WARN, f"{camera.cause}; those frames are dropped", values)
    return Status(ERROR, f"{camera.cause}; going on without it", values)
