"""TensorBoard's events. Its own writer works in a thread, where a full disk ends in a traceback."""

import struct
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from mink_openset import ranks
from mink_openset.files import writing


class Curves:
    def __init__(self, folder: Path, first_step: int) -> None:
        """TensorBoard drops what an earlier start recorded from `first_step` on."""
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"
        restart = Event(step=first_step, session_log=SessionLog(status=SessionLog.START))
        self._write(Event(file_version="brain.Event:2"), restart)

    def add(self, figures: Mapping[str, float], step: int) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in figures.items()]
        self._write(Event(step=step, summary=Summary(value=values)))

    def show(self, name: str, png: bytes, step: int) -> None:
        width, height = struct.unpack_from(">II", png, 16)
        image = Summary.Image(width=width, height=height, colorspace=3, encoded_image_string=png)
        self._write(Event(step=step, summary=Summary(value=[Summary.Value(tag=name, image=image)])))

    @ranks.once
    def _write(self, *events: Event) -> None:
        with writing(self._path), self._path.open("ab") as stream:
            for event in events:
                event.wall_time = time.time()
                RecordWriter(stream).write(event.SerializeToString())


def read_curves(folder: Path) -> dict[str, list[tuple[int, float]]]:
    """The steps and the values of each scalar."""
    events = EventAccumulator(str(folder), {"scalars": 0, "images": 1}).Reload()
    return {
        tag: [(event.step, event.value) for event in events.Scalars(tag)]
        for tag in events.Tags()["scalars"]
    }
