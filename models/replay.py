"""Score mail in order of arrival, learning each label only after its message has been scored."""

from collections.abc import Iterable, Iterator

from hamgate.features import parse
from hamgate.models.model import Model
from hamgate.models.sample import Sample
from hamgate.models.thresholds import DEFAULT_TAG


def replay(
    model: Model, samples: Iterable[Sample], *, mistakes_only: bool = False, threshold: float = DEFAULT_TAG
) -> Iterator[float]:
    """Each sample's probability. `model` is not changed. With `mistakes_only`, only errors teach."""
    learner = model.copy()
    for sample in samples:
        probability = learner.probability(parse(sample.raw, sample.context))
        if not mistakes_only or (probability >= threshold) != sample.spam:
            learner.learn(sample)
        yield probability
