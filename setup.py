"""The library and the `mdvpose` command, without ROS. colcon builds from CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

DEFINITIONS = "mdvpose_ros.messages.definitions"  # for bags, where there is no ROS

here = Path(__file__).parent
package = ElementTree.parse(here / "package.xml")
requirements = (here / "requirements.txt").read_text().splitlines()

setup(
    name="mdvpose_ros",
    version=package.findtext("version"),
    description=package.findtext("description"),
    license=package.findtext("license"),
    python_requires=">=3.10",
    packages=[*find_packages(include=["mdvpose_ros*"]), DEFINITIONS],
    package_dir={DEFINITIONS: "msg"},
    package_data={"mdvpose_ros": ["py.typed", "lift/*.safetensors"], DEFINITIONS: ["*.msg"]},
    install_requires=[line.partition(" #")[0].strip() for line in requirements],
    extras_require={
        "train": ["h5py>=3.8", "matplotlib>=3.6", "torch>=2.9"],
    },
    entry_points={"console_scripts": ["mdvpose = mdvpose_ros.cli.main:main"]},
)
