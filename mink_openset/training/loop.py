"""The training loop: steps, curves, checkpoints, and when to stop."""

from statistics import fmean

from mink_openset.data.split import Split
from mink_openset.errors import InputError, Stopped
from mink_openset.progress import say, track
from mink_openset.training.curves import Curves
from mink_openset.training.folder import RunFolder
from mink_openset.training.monitor import look
from mink_openset.training.signals import deferred_signals
from mink_openset.training.trainer import Skipped, Trainer

LOG_EVERY = 10
MOST_SKIPS_IN_A_ROW = 25


def fit(trainer: Trainer, validation: Split, folder: RunFolder, curves: Curves) -> None:
    train, recent, streak = trainer.config.train, [], 0
    shown: dict[str, str] = {}

    with deferred_signals() as signalled:
        steps = range(trainer.done, train.steps)
        for _ in track(steps, "training", lambda: "  ".join(shown.values())):
            try:
                recent.append(trainer.step())
                streak = 0
            except Skipped as skip:
                streak, shown["skips"] = streak + 1, f"{trainer.skipped} skipped"
                if streak == MOST_SKIPS_IN_A_ROW or trainer.skipped == train.steps:
                    first = trainer.done - streak + 1
                    raise InputError(f"steps {first} to {trainer.done}: {skip}") from None

            stop, last = signalled(), trainer.done == train.steps
            if trainer.done % train.checkpoint_every == 0 or last or stop:
                folder.save_checkpoint(trainer.state())
            if recent and (trainer.done % LOG_EVERY == 0 or last or stop):
                means = {name: fmean(step[name] for step in recent) for name in recent[0]}
                curves.add(means | {"train/skipped_steps": trainer.skipped}, trainer.done)
                shown["loss"], recent = f"loss {means['loss/total']:.3f}", []
            if stop:
                raise Stopped(f"{folder.path}: saved at step {trainer.done}", stop)
            if trainer.done % train.look_every == 0 or last:
                look(trainer, validation, curves)
    if trainer.skipped:
        say(f"note: {trainer.skipped} of {train.steps} steps had no label or no finite loss")
