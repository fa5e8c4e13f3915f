"""The algorithms that the two papers compare, and the figures of their Tables I."""

from typing import NamedTuple

PAPERS = (
    "traingd",
    "traingdm",
    "traingda",
    "traingdx",
    "normalized-adaptive",
    "traincgp",
    "trainscg",
    "trainlm",
)
GD, GDM, GDA, GDX, NA, CGP, SCG, LM = PAPERS


class Reported(NamedTuple):
    algorithm: str
    source: str
    epochs: int
    seconds: int
    train_perf: float
    initial_gradient: float
    final_gradient: float
    min_grad: float = 1e-4
    layers: str = "15 tansig"


TABLE_I = (
    Reported("traingd", "paper 1", 1000, 974, 0.0566, 0.646, 0.032),
    Reported("traingd", "paper 2", 1000, 1146, 0.0581, 0.447, 0.0421),
    Reported("traingda", "paper 2", 1000, 844, 0.0464, 2.57, 0.0816),
    Reported("traingdm", "paper 2", 1000, 864, 0.0584, 0.447, 0.0427),
    Reported("traincgp", "papers 1, 2", 135, 444, 0.039, 0.676, 6.96e-5),
    Reported("trainscg", "papers 1, 2", 119, 281, 0.0375, 0.447, 8.04e-5),
    Reported("trainlm", "paper 2", 71, 99, 0.0138, 0.447, 7.86e-5),
    Reported("normalized-adaptive", "paper 2", 209, 221, 0.0499, 2.57, 9.95e-3),
)
