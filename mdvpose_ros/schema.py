"""Typed descriptions that are read from YAML and refuse typos in one line."""

from __future__ import annotations

import difflib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from mdvpose_ros.errors import InputError

MAX_FILE_BYTES, MAX_VALUES = 1_000_000, 100_000
S = TypeVar("S", bound="Schema")


def resolve(path: str, info: ValidationInfo) -> str:
    """Make a path absolute, counting from the folder of the file that names it."""
    folder = (info.context or {}).get("folder", Path.cwd())
    return str(folder / Path(path).expanduser()) if path else path


FilePath = Annotated[str, AfterValidator(resolve)]


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key).lower(), cls.model_fields, 1)
                hint = f"did you mean {close[0]!r}?" if close else f"use {list(cls.model_fields)}"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def parse(cls: type[S], data: Any, source: str, folder: Path | None = None) -> S:
        try:
            return cls.model_validate(data, context={"folder": folder or Path.cwd()})
        except ValidationError as failure:
            error = failure.errors()[0]
            cause = error["msg"].removeprefix("Value error, ")
            if error["type"] not in ("value_error", "missing"):
                cause += f", not {error['input']!r:.60}"
            place = ".".join(map(str, error["loc"]))
            raise InputError(": ".join(filter(None, (source, place, cause)))) from None

    @classmethod
    def load(cls: type[S], path: str | Path) -> S:
        path = Path(path).expanduser()
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"larger than the limit of {MAX_FILE_BYTES} bytes")
            data = parse_yaml(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if not isinstance(data, dict):
            needed = [name for name, field in cls.model_fields.items() if field.is_required()]
            raise InputError(f"{path}: expected keys such as {needed}")
        return cls.parse(data, str(path), path.absolute().parent)


def parse_yaml(text: str | bytes) -> Any:
    try:
        return yaml.load(text, _StrictLoader)
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError) as error:
        raise InputError(f"bad YAML: {' '.join(str(error).split())}") from None


class _StrictLoader(yaml.SafeLoader):
    """PyYAML lets a repeated key win silently, which would lose a pasted camera."""

    def construct_document(self, node: yaml.Node) -> Any:
        pending = [node]
        for _ in range(MAX_VALUES):  # aliases can make a small file stand for a vast one
            if not pending:
                return super().construct_document(node)
            if isinstance(last := pending.pop(), yaml.MappingNode):
                pending += [value for _, value in last.value]
            elif isinstance(last, yaml.SequenceNode):
                pending += last.value
            if len(pending) > MAX_VALUES:
                break
        raise yaml.YAMLError(f"over the limit of {MAX_VALUES} values")

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats {key.value!r}")
                seen.add(key.value)
                if key.value != "<<":  # keys are names: a camera may be called `on` or `no`
                    key.tag = "tag:yaml.org,2002:str"
        return node
