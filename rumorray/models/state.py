"""Saving a dataclass without pickle: its arrays as safetensors, and the rest as JSON."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, TypeAdapter, ValidationInfo
from safetensors.numpy import load_file, save_file

T = TypeVar("T")


def _set_aside(array: NDArray[Any], info: SerializationInfo[dict[str, NDArray[Any]]]) -> str:
    name = str(len(info.context))
    info.context[name] = np.ascontiguousarray(array)
    return name


def _take_back(name: str, info: ValidationInfo[dict[str, NDArray[Any]]]) -> NDArray[Any]:
    return info.context[name]


# The annotation for a numpy array in a saved dataclass.
Array = Annotated[NDArray[Any], PlainValidator(_take_back), PlainSerializer(_set_aside)]


def save_state(state: object, folder: Path) -> None:
    arrays: dict[str, NDArray[Any]] = {}
    (folder / "state.json").write_bytes(TypeAdapter(type(state)).dump_json(state, context=arrays))
    save_file(arrays, folder / "state.safetensors")


def load_state(kind: type[T], folder: Path) -> T:
    arrays = load_file(folder / "state.safetensors")
    return TypeAdapter(kind).validate_json((folder / "state.json").read_bytes(), context=arrays)
