from dataclasses import dataclass, field

from ..networks.segmenter import Sam2Segmenter


@dataclass(frozen=True)
class Verifier:
    segmenter: Sam2Segmenter = field(default_factory=Sam2Segmenter)
