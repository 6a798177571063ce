"""The array types of annotations. Docstrings give shapes, units and frames."""

from typing import Annotated, Any

from numpy.typing import NDArray

Array = NDArray[Any]

# For compiled kernels: contiguous, with this element type and this many axes.
Floats1 = Annotated[Array, "f8", 1]
Floats2 = Annotated[Array, "f8", 2]
Floats3 = Annotated[Array, "f8", 3]
Floats4 = Annotated[Array, "f8", 4]
Floats5 = Annotated[Array, "f8", 5]
Ints1 = Annotated[Array, "i8", 1]
Ints2 = Annotated[Array, "i8", 2]
Bools1 = Annotated[Array, "?", 1]
Bools2 = Annotated[Array, "?", 2]
