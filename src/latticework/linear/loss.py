"""The base of a user's loss for the linear models."""

from abc import ABC, abstractmethod

from latticework.arrays import Floats


class LinearLoss(ABC):
    """A loss of one score and its target. Subclass it, and pass an instance as `loss`.

    A regressor's targets are the numbers in y. A classifier's are 1 for a class and -1 for the
    rest. Curvatures and the certificate are worked out from `value_and_derivative`.

    Attributes:
        convex: Whether it is convex in the score. If not, a fit finds a local optimum, and has
            no gap.
        smooth: Set it to False if the derivative jumps, as that of an absolute error does.
    """

    convex = True
    smooth = True

    @abstractmethod
    def value_and_derivative(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """The loss of each score, and its derivative in that score. At a kink, either side's.

        Args:
            scores: A vector of any real numbers.
            targets: A target for each score. They need not be all the examples', nor in order.

        Returns:
            Two vectors of that length.
        """

    def prediction(self, scores: Floats) -> Floats:
        """What a regressor predicts. By default it is the score.

        Args:
            scores: A vector with a score for each example.

        Returns:
            A number for each score, such as a mean under the model's link function.
        """
        return scores

    def probability(self, scores: Floats) -> Floats:
        """The probability that the target is 1. Define it to give a classifier `predict_proba`.

        Args:
            scores: A vector of scores.

        Returns:
            A number from 0 to 1 for each score.
        """
        raise NotImplementedError
