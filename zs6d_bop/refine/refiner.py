from dataclasses import dataclass


@dataclass(frozen=True)
class Refiner:
    rounds: int = 3
