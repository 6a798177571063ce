"""Start the graph that a rig file describes, one process per node. Without a rig, play the demo."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown, TimerAction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

PACKAGE = "mdvpose_ros"
ARGUMENTS = {
    "rig": ("", "A rig file. Empty plays the demo."),
    "only": ("", "This host's part: camera names and `fusion`, with commas. Empty runs all."),
    "rviz": ("true", "Open RViz."),
    "device": ("", "auto, cpu, cuda or cuda:N, in place of the rig's."),
    "use_sim_time": ("false", "Follow /clock."),
}
BAD_SETTINGS = 78  # the exit status of a node that would only fail again
FIRST_DELAY_S, LAST_DELAY_S = 0.5, 30.0  # before a respawn; it doubles while a node keeps dying


def plan(prefix: Path, context: LaunchContext) -> list[dict[str, Any]]:
    """Ask the package, which runs in its own venv: `ros2` cannot import its dependencies."""
    command = [str(prefix / "lib" / PACKAGE / "mdvpose"), "plan"]
    command += [
        f"--{key}={LaunchConfiguration(key).perform(context)}" for key in ("device", "only")
    ]
    if IfCondition(LaunchConfiguration("use_sim_time")).evaluate(context):
        command.append("--sim-time")
    if rig := LaunchConfiguration("rig").perform(context):
        command += ["--", rig]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode:  # it has named the cause
        raise SystemExit(result.returncode)
    return json.loads(result.stdout)


def typed(value: Any) -> ParameterValue:
    """With its type stated, so that a camera named `on` stays text."""
    kind = list[type(value[0])] if isinstance(value, list) else type(value)
    return ParameterValue(value, value_type=kind)


def supervised(spec: dict[str, Any], delay: float = FIRST_DELAY_S) -> Node:
    """A node that is started again when it ends. `respawn=True` cannot ask why it ended."""
    born = time.monotonic()

    def on_exit(event: Any, context: LaunchContext) -> Any:
        if context.is_shutdown:
            return None
        if event.returncode == 0 and spec["parameters"].get("exit_at_end"):
            return Shutdown(reason="the videos have ended")
        if event.returncode == BAD_SETTINGS:
            if spec["executable"] in ("camera", "webcam"):
                return LogInfo(msg=f"{spec['name']} cannot start; going on without it")
            raise RuntimeError(f"{spec['name']} cannot start, so there can be no output")
        wait = FIRST_DELAY_S if time.monotonic() - born > LAST_DELAY_S else delay
        again = OpaqueFunction(function=lambda _: [supervised(spec, min(2 * wait, LAST_DELAY_S))])
        return TimerAction(period=wait, actions=[again])

    return Node(
        package=PACKAGE,
        executable=spec["executable"],
        namespace=spec["namespace"],
        name=spec["name"],
        parameters=[{key: typed(value) for key, value in spec["parameters"].items()}],
        output="screen",
        on_exit=on_exit,
    )


def nodes(context: LaunchContext) -> list[Any]:
    prefix = Path(get_package_prefix(PACKAGE))
    specs = plan(prefix, context)
    actions: list[Any] = list(map(supervised, specs))
    if IfCondition(LaunchConfiguration("rviz")).evaluate(context):
        if shutil.which("rviz2") and (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
            config = prefix / "share" / PACKAGE / "config" / "mdvpose.rviz"
            clock = {"use_sim_time": specs[0]["parameters"]["use_sim_time"]}
            arguments = ["-d", str(config)]
            actions.append(
                Node(package="rviz2", executable="rviz2", arguments=arguments, parameters=[clock])
            )
        else:
            actions.append(LogInfo(msg="RViz needs rviz2 and a display; going on without it"))
    return actions


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=meaning)
        for name, (default, meaning) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
