"""The page's work, one job at a time on a thread of its own, so that its Stop button is always heard."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import current_thread

import ipywidgets as widgets

from tansig.errors import InputError
from tansig.interactive.markup import card, remark
from tansig.interactive.page.fields import in_page_words

_RED = "#D55E00"
_THREAD = "tansig-page"


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=_THREAD)

    def do(self, job: Callable[[], None], status: widgets.HTML) -> None:
        """Jupyter would send the job's error to a log that nobody sees, so it is shown in `status`."""

        def guarded() -> None:
            status.value = working = card("Working…")
            try:
                job()
            except (InputError, OSError) as error:
                status.value = card(remark(in_page_words(error), _RED))
            except MemoryError:
                status.value = card(remark("Out of memory. Try fewer rows, columns or hidden units.", _RED))
            except Exception as error:
                status.value = card(remark(f"tansig failed here: {error!r}. Your results are kept.", _RED))
            if status.value == working:
                status.value = ""

        self._thread.submit(guarded)

    def on_edit(self, widget: widgets.Widget, job: Callable[[], None], status: widgets.HTML) -> None:
        """Do the job when the user changes the widget's value, but not when another job does."""

        def edited(_: object) -> None:
            if not current_thread().name.startswith(_THREAD):
                self.do(job, status)

        widget.observe(edited, "value")

    def wait(self) -> None:
        """Until the jobs that have been asked for are done."""
        self._thread.submit(int).result()
