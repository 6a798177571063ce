"""The command line. Each subcommand's module is imported only when it runs, to keep help quick."""

from __future__ import annotations

import argparse
import importlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from mdvpose_ros.errors import InputError

ROS_MODULES = ("rclpy", "cv_bridge", "tf2_msgs", "mdvpose_ros.msg")
TRAINING_MODULES = ("matplotlib", "h5py")
ONLY = "this host's part of the rig: camera names and `fusion`, with commas between"
INPUTS = "videos that start together, a bag, keypoints or a rig file: see docs/recordings.md"
Add = Callable[..., object]


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="mdvpose", description="3D human pose from cameras that move."
    )
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, device: bool = True) -> Add:
        add = commands.add_parser(name, help=summary, description=summary).add_argument
        if device:
            add("--device", help="auto (the default), cpu, cuda or cuda:N")
        return add

    add = command("run", "Start a rig's nodes in one process. Needs ROS 2, but not launch.")
    add("rig", type=Path, help="a rig file: see docs/rig.md")
    add("--sim-time", action="store_true", help="follow /clock")
    add("--only", metavar="NAMES", help=ONLY)

    add = command("demo", "Play four cameras through the nodes, and write a video.")
    add("scene", nargs="?", choices=["footage", "street"], help="real footage, or a simulation")
    add("--uncalibrated", action="store_true", help="withhold the cameras' calibration")
    add("--speed", help="of playback (default: 0.4 for the footage, to suit two cores)")
    add("-o", "--output", type=Path, help="default: demo.mp4, or a name like it")

    add = command("plan", "Check a rig, fetch its model, and print its nodes as JSON.")
    add("rig", type=Path, nargs="?", help="a rig file (default: the demo's)")
    add("--sim-time", action="store_true", help="follow /clock")
    add("--only", metavar="NAMES", help=ONLY)

    add = command("init", "Write a starter rig file from a bag, videos or the live graph.", False)
    add("inputs", type=Path, nargs="*", metavar="INPUT", help="default: the live graph")
    add("-o", "--output", type=Path, default=Path("rig.yaml"), help="default: rig.yaml")
    _cameras(add)

    add = command("doctor", "Say what is wrong with the install, or with a running graph.", False)
    add("rig", type=Path, nargs="?", help="a rig file, to check too")
    add("--seconds", type=float, default=3, help="to listen to the graph for (default: 3)")

    add = command("detect", "Turn videos or a bag into a keypoint stream. Needs no ROS.")
    add("inputs", type=Path, nargs="+", metavar="INPUT", help=INPUTS)
    add("-o", "--output", type=Path, required=True, help="keypoints, .jsonl or .jsonl.gz")
    add("--overlays", type=Path, metavar="FOLDER", help="also write each video with its keypoints")
    _cameras(add)
    _files(add)
    _detector(add)

    add = command("models", "List the pose models, or download some ahead of time.", device=False)
    add("names", nargs="*", metavar="MODEL", help="to download")
    add("--folder", help="download into this, for `model_folder`, in place of the cache")

    add = command("process", "Turn videos, a bag or keypoints into skeletons. Needs no ROS.")
    add("inputs", type=Path, nargs="+", metavar="INPUT", help=INPUTS)
    forms = ".jsonl, .jsonl.gz, .csv, .trc or .mcap; repeat it for several"
    add("-o", "--output", type=Path, action="append", required=True, help=forms)
    add("--keypoints", type=Path, metavar="FILE", help="also save the 2D keypoints, as a stream")
    _cameras(add)
    _files(add)
    _detector(add)
    add("--model-device", help="for the detector, like --device")
    add("--rate", help="ticks a second (default: 30)")
    add("--max-wait", help="seconds that a tick waits for frames (default: 0.05)")
    add("--weights", help="lifter weights (default: the shipped ones)")
    add("--convention", help="for a MotionBERT or MDVPose checkpoint: see docs/models.md")
    add("--fusion", help="weighted (the default), or mean for the paper's plain Procrustes mean")
    add("--threads", help="for the lifter on the CPU (default: 1)")

    add = command("render", "Make a video of a result, beside its inputs. Needs no ROS.", False)
    add("result", type=Path, help="any output of `process`, or a bag with skeletons")
    add("inputs", type=Path, nargs="*", metavar="INPUT", help="videos, a bag or keypoints to show")
    add("-o", "--output", type=Path, required=True, help="an .mp4")
    _cameras(add)
    _files(add)

    add = command("simulate", "Write a random scene's keypoint stream and truth.", device=False)
    add("scene", choices=["street", "drive", "plaza", "arena"])
    add("-o", "--output", type=Path, required=True, help="NAME.jsonl[.gz]; NAME.truth.npz is added")
    add("--seconds", type=float, default=20, help="default: 20")
    add("--seed", type=int, default=0, help="default: 0")
    add("--calibration", choices=["pose", "mixed", "intrinsics", "nothing"], help="of the cameras")

    add = command("train", "Train or fine-tune a lifter. Run it again to resume.")
    add("config", type=Path, help="a training description, such as config/train/streaming.yaml")
    add("--data", help="the data's folder or file, in place of data.path")
    add("--weights", help="the weights to fine-tune, in place of the description's")
    add("-o", "--output", type=Path, help="folder for the results (default: runs/CONFIG)")

    add = command("evaluate", "Score a skeleton stream against truth, or a lifter on a data set.")
    add("input", type=Path, help="a skeleton stream, or a training description")
    add("--truth", type=Path, help="for a stream: its scene's .truth.npz")
    add("--data", help="the data's folder or file, in place of data.path")
    add("--weights", help="default: the description's, or else the shipped ones")
    add("--split", default="test", choices=["train", "validation", "test"], help="default: test")

    node = commands.add_parser("node")  # what the installed executables call
    node.add_argument("executable")
    node.add_argument("ros_arguments", nargs=argparse.REMAINDER)
    return root


def _cameras(add: Add) -> None:
    forms = "camera_info YAML or INI, Kalibr YAML, or Anipose, Pose2Sim or Caliscope TOML"
    add("--calibration", type=Path, action="append", metavar="FILE", help=f"{forms}; may repeat")
    add("--units", help="of the calibration's positions: m, cm or mm")
    add("--up", help="in the calibration: an axis, as in --up=-y, or `cameras` to judge by them")
    add("--cameras", metavar="NAMES", help="for the videos, folders or topics in turn, with commas")
    add("--topics", help="the image topics to use, with commas (default: one for each camera)")
    add("--world-frame", help="the world that camera poses must be in (default: map)")
    add("--rotation", help="degrees clockwise that turn the images upright")


def _files(add: Add) -> None:
    add("--fps", help="of keypoint files, or of videos that state a wrong one")
    add("--size", metavar="WxH", help="of the images behind keypoint files, in pixels")
    add("--layout", help="of keypoint files, if their count of joints does not tell")


def _detector(add: Add) -> None:
    add("--model", help="blazepose (the default), rtmpose-s or rtmpose-m")
    add("--model-folder", help="with the model's files, in place of the download")
    add("--max-people", help="in an image (default: 12)")
    add("--search", help="effort spent on finding new people (default: 1)")


def guarded(action: Callable[[], object]) -> int:
    """Run `action` and give an exit status. What a user can mend is told in one line."""
    try:
        action()
    except KeyboardInterrupt:
        return 130
    except (InputError, OSError) as error:
        cause = str(error)
    except ModuleNotFoundError as error:
        cause = f"{error.name} is not installed for {sys.executable}; "
        if error.name in ROS_MODULES:
            cause += "source ROS 2 and the built workspace, or use ./dev exec"
        elif error.name in TRAINING_MODULES:
            cause += "training needs: pip install '.[train]'"
        else:
            cause += "follow the README's install lines, and build with the venv active"
    else:
        return 0
    print(f"mdvpose: {cause}", file=sys.stderr)
    return 1


def main(argv: Sequence[str] | None = None) -> int:
    root = parser()
    arguments, rest = root.parse_known_args(argv)
    if rest and ("inputs" not in arguments or any(word.startswith("-") for word in rest)):
        root.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:  # inputs that come after an option
        arguments.inputs += map(Path, rest)
    module = f"mdvpose_ros.cli.{arguments.command}"
    return guarded(lambda: importlib.import_module(module).main(arguments))
