"""From an image store to located frames."""

from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from magcat.archive.images.fuview import COORDINATES
from magcat.archive.images.pixels import round_field
from magcat.archive.images.status import first_fault
from magcat.archive.images.uvi import NO_COUNT
from magcat.errors import MagcatError
from magcat.oval.geolocation import dayglow
from magcat.oval.geolocation.earth import unit_vector
from magcat.oval.geolocation.frames import Frames, FrameStatus
from magcat.oval.geolocation.pointing import WINDOW, Pointing, pointing_at, uvi_sight
from magcat.oval.geolocation.rays import locate
from magcat.runtime.derivation import Input
from magcat.store import Batch, Schema, Selection, Snapshot
from magcat.store.companions import companions
from magcat.store.partition import cut
from magcat.store.store import Store
from magcat.times import SECOND, iso

_FRAMES_A_BATCH = 8


def image_inputs(images: Snapshot) -> dict[str, Input]:
    """The frames, and whatever pointing their store has."""
    stores = {name: Store(path) for name, path in companions(images.root).items()}
    held = {name: Snapshot(store) for name, store in stores.items() if store.state.current}
    for pointing in held.values():
        if pointing.schema.synthetic != images.schema.synthetic:
            raise MagcatError(
                f"{images.root}: mixes {images.schema.title} with {pointing.schema.title}; "
                "ingest real and synthetic files into separate stores"
            )
    return {"images": Input(images)} | {
        name: Input(pointing, WINDOW, WINDOW) for name, pointing in held.items()
    }


def located(inputs: dict[str, Selection]) -> Iterator[Frames]:
    """Every frame of a selection of `image_inputs`, a few at a time."""
    schema = inputs["images"].schema
    pointing = None if "mlat" in schema.variables else _pointing(inputs)
    for batch in inputs["images"].batches():
        for first in range(0, len(batch["time"]), _FRAMES_A_BATCH):
            some = cut(batch, slice(first, first + _FRAMES_A_BATCH))
            if pointing:
                yield _uvi_frames(some, pointing[: len(some["time"])], schema)
                pointing = pointing[len(some["time"]) :]
            else:
                yield _judged(some, some["counts"], [some[name] for name in COORDINATES], {})


def frames_at(images: Snapshot, times: np.ndarray) -> Frames:
    """The frames with these times, of which there must be one at least."""
    sources, found = image_inputs(images), list[Frames]()
    for time in np.asarray(times).tolist():
        inputs = {
            role: source.snapshot.select(time - source.before, time + source.after + 1)
            for role, source in sources.items()
        }
        if not inputs["images"].rows:
            raise MagcatError(f"{images.root}: has no frame at {iso(time)}")
        found += located(inputs)
    return Frames(
        *(np.concatenate([getattr(each, part.name) for each in found]) for part in fields(Frames))
    )


def _pointing(inputs: dict[str, Selection]) -> Pointing:
    def read(role: str, *names: str) -> list[np.ndarray]:
        if role not in inputs:
            return [np.empty(0, np.int64), *[np.empty(0)] * len(names)]
        time, *values = inputs[role].read(names).values()
        return [time, *(each.astype(np.float64) for each in values)]

    orbit_time, position = read("polar-orbit", "position")
    attitude_time, *angles = read("polar-attitude", "declination", "right_ascension")
    platform_time, angle = read("polar-platform", "angle")
    time, exposure = read("images", "exposure")
    return pointing_at(
        time,
        (np.nan_to_num(exposure) * SECOND).astype(np.int64),
        (orbit_time, position.reshape(-1, 3)),
        (attitude_time, unit_vector(*angles)),
        (platform_time, np.column_stack([np.cos(angle), np.sin(angle)])),
    )


def _uvi_frames(batch: Batch, pointing: Pointing, schema: Schema) -> Frames:
    counts = batch["counts"]
    image = counts.astype(np.float32)
    is_unseen = (counts == NO_COUNT) | ~round_field(*counts.shape[1:])
    np.copyto(image, np.nan, where=is_unseen)
    sight = uvi_sight(pointing, batch["detector"], schema.attrs["settings"]["filter"])
    coordinates = locate(batch["time"], sight, schema.attrs["emission_height_km"], image)
    faults = {
        FrameStatus.NO_POINTING: ~pointing.is_known,
        FrameStatus.PLATFORM_MOVING: pointing.is_moving,
    }
    return _judged(batch, image, list(coordinates), faults)


def _judged(
    batch: Batch,
    image: np.ndarray,
    coordinates: list[np.ndarray],
    faults: dict[FrameStatus, np.ndarray],
) -> Frames:
    solar, view = coordinates[2:]
    is_misplaced = np.array(list(map(dayglow.is_misplaced, image, solar, view, strict=True)))
    faults = faults | {
        FrameStatus.EARTH_NOT_IN_VIEW: np.isnan(view[:, ::4, ::4]).all(axis=(1, 2)),
        FrameStatus.DAYGLOW_MISPLACED: is_misplaced & (batch.get("dayglow_removed", 0) == 0),
    }
    status = np.where(batch["status"], batch["status"], first_fault(faults))
    return Frames(batch["time"], status, image, *coordinates)
