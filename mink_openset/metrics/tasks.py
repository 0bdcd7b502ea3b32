"""What each task is measured by."""

from typing import NamedTuple

DETECTION = {"aupr": "AUPR", "auroc": "AUROC", "fpr95": "FPR95"}


class Figure(NamedTuple):
    """`key` is its name in `metrics.json`."""

    title: str
    key: str


class Task(NamedTuple):
    name: str
    things: str
    by_class: Figure
    overall: Figure


SEGMENTATION = Task("segmentation", "points", Figure("IoU", "iou"), Figure("mIoU", "miou"))
CLASSIFICATION = Task(
    "classification", "objects", Figure("accuracy", "accuracies"), Figure("accuracy", "accuracy")
)
TASKS = {task.name: task for task in (SEGMENTATION, CLASSIFICATION)}


def task_of(whole: bool) -> Task:
    return CLASSIFICATION if whole else SEGMENTATION
