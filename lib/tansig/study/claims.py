"""The papers' eleven claims. Each has its original rule, and parts that follow the amended rules."""

from dataclasses import dataclass

from tansig.study.claim_rules import (
    TUNED,
    Rule,
    as_good_as_lm,
    contrast,
    fifteen_units,
    gradient_target,
    three_times,
    unstopped,
)
from tansig.study.papers import CGP, GD, GDA, GDM, GDX, LM, NA, PAPERS, SCG
from tansig.study.statistics import corrected_interval, median_interval

SIZES = tuple(f"{units} tansig" for units in (10, 15, 20, 30, 40, 50))
_OTHER_SEVEN, _SECOND_ORDER = PAPERS[:-1], (CGP, SCG, LM)


@dataclass(frozen=True)
class Part:
    heading: str  # of its column in the claim's table
    statement: str  # in plain words, for the summary
    decide: Rule


@dataclass(frozen=True, kw_only=True)
class Claim:
    number: int
    paper: str
    statement: str
    their_evidence: str
    rule: str
    decide: Rule
    amendment: str = ""
    parts: tuple[Part, ...]
    needs: tuple[str, ...]  # values of the table's `setting`
    also_takes: tuple[str, ...] = ()  # those that its parts use if they are there
    timed: bool = False
    of_classes: bool = False


CLAIMS = (
    Claim(
        number=1,
        paper="1, 2",
        statement="gradient descent does not converge in 1,000 epochs",
        their_evidence="final gradients of 0.03 to 0.08",
        rule="the share of seeds that miss the gradient target, for each of traingd, traingda and traingdm",
        decide=gradient_target([GD, GDA, GDM], reached=False),
        parts=tuple(
            Part(f"{name} misses it", f"{name} does not converge", gradient_target([name], reached=False))
            for name in (GD, GDA, GDM)
        ),
        needs=(GD, GDA, GDM),
    ),
    Claim(
        number=2,
        paper="1, 2",
        statement="both conjugate gradient methods converge",
        their_evidence="135 and 119 epochs",
        rule="the share of seeds that reach the gradient target, for each of traincgp and trainscg",
        decide=gradient_target([CGP, SCG], reached=True),
        parts=tuple(
            Part(f"{name} reaches it", f"{words} converges", gradient_target([name], reached=True))
            for name, words in ((CGP, "Polak-Ribière"), (SCG, "SCG"))
        ),
        needs=(CGP, SCG),
    ),
    Claim(
        number=3,
        paper="1",
        statement="SCG is quicker than Polak-Ribière, and ends at a lower error",
        their_evidence="281 s against 444 s, and errors of 0.0375 against 0.039",
        rule="a contrast in epochs to the loss target and in final training error",
        decide=contrast(SCG, ("epochs_to_loss", "lower", [CGP]), ("train_perf", "lower", [CGP])),
        amendment="The paper's evidence is time, and epochs hide the line search that SCG avoids. So "
        '"quicker" is judged in evaluations to the loss target.',
        parts=(
            Part(
                "Fewer evaluations",
                "SCG needs less work than Polak-Ribière",
                contrast(SCG, ("evaluations_to_loss", "lower", [CGP])),
            ),
            Part(
                "Lower final error",
                "SCG ends at a lower error than Polak-Ribière",
                contrast(SCG, ("train_perf", "lower", [CGP])),
            ),
        ),
        needs=(SCG, CGP),
        timed=True,
    ),
    Claim(
        number=4,
        paper="1",
        statement="SCG is about 3.5 times as fast as gradient descent",
        their_evidence="281 s against 974 s, where gradient descent ran out of epochs",
        rule="the share of seeds on which traingd needs at least 3 times the evaluations to the loss target. "
        "A miss is a lower bound, and a seed that it leaves open counts for neither verdict",
        decide=three_times,
        parts=(Part("3 times or more", "SCG is at least 3 times as fast as gradient descent", three_times),),
        needs=(GD, SCG),
        timed=True,
    ),
    Claim(
        number=5,
        paper="1",
        statement="15 hidden units are best among 10 to 50",
        their_evidence="none shown",
        rule="with trainscg, the 95% interval of each other size's median gain in test error lies below 1%. "
        "The claim falls if one lies above",
        decide=fifteen_units(median_interval),
        amendment="The interval is that of the corrected t-test.",
        parts=(Part("No size gains 1%", "15 hidden units are enough", fifteen_units(corrected_interval)),),
        needs=SIZES,
    ),
    Claim(
        number=6,
        paper="2",
        statement="Levenberg-Marquardt is best in error, epochs and time",
        their_evidence="an error of 0.0138 in 71 epochs and 99 s",
        rule="a contrast with each of the other seven, in final training error and in epochs to the loss "
        "target",
        decide=contrast(LM, ("train_perf", "lower", _OTHER_SEVEN), ("epochs_to_loss", "lower", _OTHER_SEVEN)),
        amendment="Time was claimed but not tested. It is now a part of its own, in CPU seconds to the loss "
        "target, and its verdict holds for this machine only.",
        parts=tuple(
            Part(heading, f"Levenberg-Marquardt {words}", contrast(LM, (measure, "lower", _OTHER_SEVEN)))
            for heading, words, measure in (
                ("Lowest error", "ends at the lowest error", "train_perf"),
                ("Fewest epochs", "needs the fewest epochs", "epochs_to_loss"),
                ("Least time, on this machine", "takes the least time, on this machine", "seconds_to_loss"),
            )
        ),
        needs=PAPERS,
    ),
    Claim(
        number=7,
        paper="2",
        statement="the new method converges",
        their_evidence="209 epochs, but a final gradient of 0.00995",
        rule="the share of seeds that reach the gradient target",
        decide=gradient_target([NA], reached=True),
        amendment="The paper's own run would fail that rule, so the share that reaches 0.00995 is given too.",
        parts=(
            Part("Reaches 0.0001", "the new method converges", gradient_target([NA], reached=True)),
            Part(
                "Reaches 0.00995",
                "the new method gets as near to converging as in the paper",
                gradient_target([NA], reached=True, target=9.95e-3),
            ),
        ),
        needs=(NA,),
    ),
    Claim(
        number=8,
        paper="2",
        statement="the new method beats the other adaptive methods",
        their_evidence="an error of 0.0499, but traingda has 0.0464 and traingdx has no row",
        rule="a contrast with traingda, traingdm and traingdx in final training error",
        decide=contrast(NA, ("train_perf", "lower", [GDA, GDM, GDX])),
        amendment="The two methods in the paper's table are one part, and traingdx is another.",
        parts=(
            Part(
                "Below traingda and traingdm",
                "the new method beats both adaptive methods in the paper's table",
                contrast(NA, ("train_perf", "lower", [GDA, GDM])),
            ),
            Part(
                "Below traingdx",
                "the new method beats traingdx, which that table lacks",
                contrast(NA, ("train_perf", "lower", [GDX])),
            ),
        ),
        needs=(NA, GDA, GDM, GDX),
    ),
    Claim(
        number=9,
        paper="2",
        statement="the new method lies between gradient descent and the second-order methods",
        their_evidence="their Table I",
        rule="a contrast in final training error: below traingd's, and above those of traincgp, trainscg and "
        "trainlm",
        decide=contrast(NA, ("train_perf", "lower", [GD]), ("train_perf", "higher", _SECOND_ORDER)),
        parts=(
            Part(
                "Below traingd",
                "the new method beats gradient descent",
                contrast(NA, ("train_perf", "lower", [GD])),
            ),
            Part(
                "Above the other three",
                "the second-order methods beat the new method",
                contrast(NA, ("train_perf", "higher", _SECOND_ORDER)),
            ),
        ),
        needs=(NA, GD, *_SECOND_ORDER),
    ),
    Claim(
        number=10,
        paper="2",
        statement="the second-order methods predict better than the new method",
        their_evidence="a correlation R of outputs and targets above 0.9, against 0.89451",
        rule="a contrast with traincgp, trainscg and trainlm in test R",
        decide=contrast(NA, ("test_R", "lower", _SECOND_ORDER)),
        amendment="An error that oscillates trips the validation stop early. So each run is judged at its "
        "best validation epoch, and the new method at the rate that validation chooses where rates were "
        "tried. The test is the corrected t-test.",
        parts=(
            Part(
                "Lower R than all three",
                "the second-order methods predict better than the new method",
                unstopped(contrast(NA, ("test_R", "lower", _SECOND_ORDER), corrected=True)),
            ),
        ),
        needs=(NA, *_SECOND_ORDER),
        also_takes=(TUNED,),
    ),
    Claim(
        number=11,
        paper="2",
        statement="the new method's ROC and confusion matrix are excellent",
        their_evidence="none shown",
        rule="the share of seeds on which neither its test AUC nor its accuracy falls more than 0.01 short "
        "of trainlm's",
        decide=as_good_as_lm,
        amendment="The epoch and the rate are chosen as for claim 10.",
        parts=(
            Part(
                "Within 0.01 of trainlm",
                "the new method classifies about as well as Levenberg-Marquardt",
                unstopped(as_good_as_lm),
            ),
        ),
        needs=(NA, LM),
        also_takes=(TUNED,),
        of_classes=True,
    ),
)
