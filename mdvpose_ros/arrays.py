"""The array type of annotations. Docstrings give shapes, units and frames."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
