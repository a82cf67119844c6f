"""A bundle as the bytes of its files, which is how the daemon's state holds it."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from softsensor.bundle.folder import MANIFEST, Bundle, load_bundle
from softsensor.domain.errors import UserError


def pack_bundle(bundle: Bundle) -> dict[str, bytes]:
    """Of one that was loaded from its folder."""
    digests = bundle.manifest.sha256
    files = {name: (bundle.path / name).read_bytes() for name in (MANIFEST, *digests)}
    if any(sha256(files[name]).hexdigest() != digest for name, digest in digests.items()):
        raise UserError(f"{bundle.path}: the bundle was replaced while it was being read. Try again.")
    return files


def unpack_bundle(files: Mapping[str, bytes]) -> Bundle:
    with TemporaryDirectory(prefix="softsensor-bundle-") as folder:
        for name, data in files.items():
            (Path(folder) / Path(name).name).write_bytes(data)
        bundle = load_bundle(Path(folder))
    return replace(bundle, path=Path(f"model {bundle.manifest.id}"))
