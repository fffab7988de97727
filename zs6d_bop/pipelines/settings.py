"""The search's settings, which are the `verifier.*` keys."""

from dataclasses import dataclass, field

from ..errors import InputError
from ..networks.segmenter import Sam2Segmenter


@dataclass(frozen=True)
class SearchSettings:
    """Masks and poses chosen together: propose, refine and rank in waves, spending later waves on what is in doubt."""

    segmenter: Sam2Segmenter = field(default_factory=Sam2Segmenter)
    waves: int = 3  # the first covers every instance, and the others only those in doubt
    masks: int = 3  # new ones per instance and wave; later waves take more when there are few objects
    hypotheses: int = 6  # refined per instance in the first wave, and twice as many in the others
    shapes: int = 3  # with depth, further hypotheses on each mask from its shape alone
    clear: float = 0.75  # a hypothesis this likely takes its pixels; a third of those odds ends its instance's search
    turn_crops: bool = True  # in later waves, match the likeliest masks again with their crops turned
    remask: bool = True  # prompt the segmenter again from each leading pose
    variants: bool = True  # try each leading pose turned over and tilted, and copy each settled one to other masks
    compete: bool = True  # pixels that one object explains are closed to the others
    merge: bool = True  # equivalent poses count as one, pool their matches and are averaged
    support: float = 0.9  # how far objects on one table may slide to meet its plane, from 0 (off) to 1
    threshold: float = 0.8  # with no count, the least probability that an instance is there for it to be reported
    doubtful: bool = False  # with no count, also rate the unlikely poses on pixels that nothing else explains

    def __post_init__(self) -> None:
        for key in ("waves", "masks", "hypotheses"):
            if getattr(self, key) < 1:
                raise InputError(f"verifier.{key} must be at least 1, not {getattr(self, key)}")
        if self.shapes < 0:
            raise InputError(f"verifier.shapes must be at least 0, not {self.shapes}")
        for key in ("clear", "support", "threshold"):
            if not 0 <= getattr(self, key) <= 1:
                raise InputError(f"verifier.{key} must be from 0 to 1, not {getattr(self, key)}")

    def prepare(self) -> None:
        if self.remask:
            self.segmenter.prepare()
