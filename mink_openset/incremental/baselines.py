"""The usual ways to keep what a model knows."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from mink_openset.data.batch import Batch
from mink_openset.incremental.part import Network, Part
from mink_openset.models.backbone import Output

STIFFNESS, TEMPERATURE = 200, 2  # of EWC, and of LwF


def old_part(tensor: Tensor, old: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """What a student's tensor and its teacher's share: all, or the old classes' outputs."""
    return (
        (tensor, old) if tensor.shape == old.shape else (tensor[..., :classes], old[..., :classes])
    )


def weights(network: Network) -> list[nn.Parameter]:
    """Those that the logits depend on. A cosine classifier's vectors are its method's."""
    return [*network.backbone.parameters(), *network.method.parameters(recurse=False)]


class Frozen(Part):
    """F&A: only the new outputs learn. Whatever else a step changed is put back."""

    def before_step(self) -> None:
        """The norms keep their statistics."""
        self.student.backbone.eval()

    @torch.no_grad()
    def after_step(self) -> None:
        teacher = self.teacher.network
        for now, start in zip(weights(self.student), weights(teacher), strict=True):
            ours, theirs = old_part(now, start, teacher.classes)
            ours.copy_(theirs)


class Ewc(Part):
    """EWC (Kirkpatrick et al., PNAS 2017): Σ F (θ - θ_old)². No old scene is kept, so Fisher's F is
    taken on the new ones, with labels drawn from the teacher's own probabilities."""

    def begin(self, batches: Iterable[Batch]) -> None:
        backbone, classes = self.student.backbone, self.teacher.network.classes
        statistics = [buffer.clone() for buffer in backbone.buffers()]
        self._fisher = [torch.zeros_like(parameter) for parameter in weights(self.student)]
        generator = torch.Generator().manual_seed(0)
        for count, batch in enumerate(batches, 1):
            log_p = self.student(batch).logits.features[:, :classes].log_softmax(1)
            drawn = log_p.detach().exp().cpu().multinomial(1, generator=generator).to(log_p.device)
            # The rows' gradients have mean zero, so their sum's square is the sum of their squares.
            (log_p.gather(1, drawn).sum() / len(drawn) ** 0.5).backward()
            for mean, parameter in zip(self._fisher, weights(self.student), strict=True):
                if parameter.grad is not None:
                    mean.lerp_(parameter.grad.square(), 1 / count)
            self.student.method.zero_grad()
            backbone.zero_grad()
        self._start = [parameter.detach().clone() for parameter in weights(self.student)]
        for buffer, before in zip(backbone.buffers(), statistics, strict=True):
            buffer.copy_(before)

    def losses(self, output: Output, taught: Output, batch: Batch) -> dict[str, Tensor]:
        terms = zip(self._fisher, weights(self.student), self._start, strict=True)
        penalty = torch.stack([(f * (now - start).square()).sum() for f, now, start in terms]).sum()
        return {"ewc": self.settings.weight * STIFFNESS * penalty}


class Lwf(Part):
    """LwF (Li and Hoiem, TPAMI 2017): T² KL(teacher ‖ student) over the old classes, at T = 2."""

    watches = True

    def losses(self, output: Output, taught: Output, batch: Batch) -> dict[str, Tensor]:
        classes = self.teacher.network.classes
        ours, theirs = (
            (side.logits.features.T[:classes] / TEMPERATURE).log_softmax(0)
            for side in (output, taught)
        )
        divergence = (theirs.exp() * (theirs - ours)).sum(0).mean()
        return {"lwf": self.settings.weight * TEMPERATURE**2 * divergence}
