"""Writes, verifies and loads a bundle's folder. Nothing in it is code."""

import os
import shutil
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import msgspec

from softsensor.bundle.manifest import FORMAT, Manifest
from softsensor.bundle.runtime import OnnxNetwork
from softsensor.domain.errors import UserError
from softsensor.engine.state.encoding import decode, encode
from softsensor.engine.state.learned import Learned
from softsensor.engine.state.migrations import learned_v1_to_v2

MANIFEST = "manifest.json"
GRAPHS = ("estimator.onnx", "forecaster.onnx")
_FILES = (*GRAPHS, "learned.msgpack")
_MAX_FILE = 1 << 30


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest
    estimator: OnnxNetwork
    forecaster: OnnxNetwork
    learned: Learned


def folders_written(path: Path) -> tuple[Path, ...]:
    return path, _previous(path), _draft(path)


def check_writable(path: Path) -> None:
    """Training replaces a bundle, and never anything else."""
    for place in folders_written(path):
        if place.exists() and not (
            place.is_dir() and {f.name for f in place.iterdir()} <= {MANIFEST, *_FILES}
        ):
            raise UserError(
                f"{place}: this is not a bundle, so it is not replaced. Give `bundle` another path."
            )
    path.parent.mkdir(parents=True, exist_ok=True)


def write_bundle(
    path: Path, manifest: Manifest, estimator: bytes, forecaster: bytes, learned: Learned
) -> Manifest:
    """The bundle appears whole or not at all. The one before it stays, as NAME.previous."""
    check_writable(path)
    files = dict(zip(_FILES, (estimator, forecaster, encode(learned)), strict=True))
    manifest = msgspec.structs.replace(
        manifest, format=FORMAT, sha256={name: sha256(data).hexdigest() for name, data in files.items()}
    )
    written = msgspec.to_builtins(manifest)
    written["id"] = manifest.id = _digest(written)
    draft = _draft(path)
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    for name, data in {**files, MANIFEST: msgspec.json.format(msgspec.json.encode(written))}.items():
        with (draft / name).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    if path.exists():
        shutil.rmtree(_previous(path), ignore_errors=True)
        path.rename(_previous(path))
    draft.rename(path)
    return manifest


def load_bundle(path: Path) -> Bundle:
    if not (path / MANIFEST).exists():
        remedy = f"rename {_previous(path).name} to go back" if _previous(path).exists() else "mend the path"
        raise UserError(f"{path}: there is no bundle here. Make one with `softsensor train`, or {remedy}.")
    try:
        written = msgspec.json.decode(_read(path / MANIFEST), type=dict)
        if written.get("format", 0) > FORMAT:
            raise UserError(
                f"{path}: the bundle has format {written['format']}, and this softsensor reads up to "
                f"{FORMAT}. Upgrade softsensor, or train again with this version."
            )
        manifest = msgspec.convert(written, Manifest)
        if manifest.id != _digest(written):
            raise ValueError(f"{MANIFEST} has been changed")
        files = [_read(path / name) for name in _FILES]
        for name, data in zip(_FILES, files, strict=True):
            if sha256(data).hexdigest() != manifest.sha256.get(name):
                raise ValueError(f"{name} does not match its checksum")
        learned = decode(learned_v1_to_v2(files[2]) if manifest.format == 1 else files[2], Learned)
        return Bundle(path, manifest, _network(files[0]), _network(files[1]), learned)
    except UserError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise UserError(f"{path}: the bundle is damaged ({error}). Copy it again, or train again.") from None


@lru_cache(maxsize=8)
def _network(graph: bytes) -> OnnxNetwork:
    """Units with the same bundle share its networks."""
    return OnnxNetwork(graph)


def _read(file: Path) -> bytes:
    if not file.resolve().is_relative_to(file.parent.resolve()):
        raise ValueError(f"{file.name} is a link that leads out of the folder")
    if not file.is_file() or file.stat().st_size > _MAX_FILE:
        raise ValueError(f"{file.name} is missing or over 1 GB")
    return file.read_bytes()


def _digest(written: dict) -> str:
    return sha256(msgspec.json.encode(written | {"id": ""}, order="sorted")).hexdigest()[:12]


def _previous(path: Path) -> Path:
    return path.with_name(f"{path.name}.previous")


def _draft(path: Path) -> Path:
    return path.with_name(f"{path.name}.writing")
