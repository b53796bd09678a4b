"""The detectors that need a model. All the projects of a workspace share them."""

from memlens.detectors.membership.detector import MembershipDetector
from memlens.detectors.protocol import Detector, Resources
from memlens.detectors.regeneration.detector import RegenerationDetector
from memlens.detectors.secrets.detector import SecretDetector


class Models:
    """An analysis asks `detectors` like any others. An editor also plans their turns by name."""

    def __init__(self, resources: Resources) -> None:
        assert resources.tracer
        self.tracer = resources.tracer
        self.secrets = SecretDetector(resources) if resources.settings.secrets else None
        self.regeneration = RegenerationDetector(resources)
        self.membership = MembershipDetector(resources)
        self.test = self.membership.test
        # Membership is last, since it reads on wherever another detector has found something.
        every = self.secrets, self.regeneration, self.membership
        self.detectors: list[Detector] = [detector for detector in every if detector]
