"""The four steps as one page."""

import ipywidgets as widgets

from tansig.files import temporary_folder
from tansig.interactive.page.browser import Frame
from tansig.interactive.page.results_step import ResultsStep
from tansig.interactive.page.scoring_step import ScoringStep
from tansig.interactive.page.table_step import TableStep
from tansig.interactive.page.training import Result
from tansig.interactive.page.training_step import TrainingStep
from tansig.interactive.page.worker import Worker


class Page(widgets.VBox):
    def __init__(self) -> None:
        self.worker, folder = Worker(), temporary_folder(self)
        self.table = TableStep(self.worker, folder, lambda names, roles: self.training.offer(names, roles))
        self.training: TrainingStep = TrainingStep(self.worker, self.table.read_file, self._keep)
        self.results = ResultsStep(self.worker, folder)
        self.scoring = ScoringStep(self.worker, folder)
        super().__init__([Frame(), self.table, self.training, self.results, self.scoring])
        self.add_class("tansig-page")

    def _keep(self, result: Result) -> None:
        best = self.results.add(result)
        self.scoring.offer(self.results.models, best)
        self.results.show()
