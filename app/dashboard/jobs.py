"""Long work, in a thread of its own, so that a click or a closed tab does not cut it short."""

import logging
from collections.abc import Callable
from threading import Lock, Thread

import streamlit as st

from ...graph.errors import NearkinError
from ...graph.progress import Listener, listening
from . import markup


class Job(Listener):
    def __init__(self, title: str, work: Callable[[], object]) -> None:
        self.title, self.stage, self.share = title, "Starting", 0.0
        self.messages: list[str] = []
        self.failure: str | None = None
        self.thread = Thread(target=self._run, args=[work], daemon=True)

    def say(self, message: str) -> None:
        self.messages.append(message)

    def advance(self, stage: str, done: int, total: int) -> None:
        self.stage, self.share = stage, min(done / max(total, 1), 1)

    def _run(self, work: Callable[[], object]) -> None:
        try:
            with listening(self):
                work()
        except NearkinError as error:
            self.failure = str(error)
        except Exception:
            logging.getLogger(__name__).exception("%s failed", self.title)
            self.failure = "The job failed. The terminal that runs `nearkin dashboard` says why."


# A workspace has one writer at a time, so all visitors share the one job.
_latest: Job | None = None
_starting = Lock()


def running() -> bool:
    return _latest is not None and _latest.thread.is_alive()


def button(label: str, title: str, work: Callable[[], object], *, primary: bool = False) -> None:
    """Starts `work`, unless a job is running."""
    kind = "primary" if primary else "secondary"
    st.button(label, on_click=_start, args=(title, work), disabled=running(), type=kind)


def report() -> None:
    """The running job's progress, or how the one that this visitor watched has ended."""
    if _latest and running():
        st.session_state["watched_job"] = _latest
        _progress(_latest)
    elif job := st.session_state.pop("watched_job", None):
        if job.failure:
            markup.notice(job.failure)
        else:
            markup.finding(f"{job.title}: done.")


def _start(title: str, work: Callable[[], object]) -> None:
    global _latest
    with _starting:
        if not running():
            _latest = st.session_state["watched_job"] = Job(title, work)
            _latest.thread.start()


@st.fragment(run_every=1)
def _progress(job: Job) -> None:
    if not job.thread.is_alive():
        st.rerun()
    with st.container(border=True):
        markup.show("headline", job.title)
        markup.note(f"{job.stage}: {job.share:.0%}")
        st.progress(job.share)
        for message in job.messages[-3:]:
            markup.note(message)
