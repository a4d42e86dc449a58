"""Score mail in order of arrival, learning each label only after its message has been scored."""

from collections.abc import Iterable, Iterator

from hamgate.features import parse
from hamgate.models import background
from hamgate.models.guard import StepGuard
from hamgate.models.instant import InstantLearner
from hamgate.models.model import Model
from hamgate.models.sample import Sample, example_of
from hamgate.models.thresholds import DEFAULT_TAG


def replay(
    model: Model, samples: Iterable[Sample], *, mistakes_only: bool = False, threshold: float = DEFAULT_TAG
) -> Iterator[float]:
    """Each sample's probability. `model` is not changed. With `mistakes_only`, only errors teach."""
    public = background.shipped(model.features).rows
    learner = InstantLearner(model, lambda live: StepGuard(model, live, [], [], public))
    for label, sample in enumerate(samples, model.memory.labels.max(initial=0) + 1):
        probability = learner.model.probability(parse(sample.raw, sample.context))
        if not mistakes_only or (probability >= threshold) != sample.spam:
            learner.learn(example_of(sample._replace(label=label), model.features))
        yield probability
