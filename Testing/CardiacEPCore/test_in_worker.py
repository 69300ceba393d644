"""A panel stays alive, and can cancel, while work on arrays runs on another thread."""

import gc
import threading

import pytest

from CardiacEPCore.errors import Cancelled, InputError
from CardiacEPCore.progress import attending, in_worker

WAIT_S = 20


@in_worker
def threads():
    return threading.get_ident(), in_worker(threading.get_ident)(), gc.isenabled()


def test_only_a_caller_with_a_window_gets_another_thread():
    here = threading.get_ident()
    assert threads() == (here, here, True)
    with attending(lambda: None):
        outer, inner, collecting = threads()
        with pytest.raises(InputError, match="bad"):
            in_worker(refuse)()
    assert here != outer == inner and not collecting
    assert threads() == (here, here, True)


def refuse():
    raise InputError("bad")


def shown_dialogs():
    from host import QtWidgets, application

    return [w for w in application.topLevelWidgets() if isinstance(w, QtWidgets.QProgressDialog) and w.isVisible()]


def test_the_event_loop_runs_behind_a_modal_dialog_during_one_long_call(desktop):
    from CardiacEPCore.ui.jobs import busy_dialog, is_busy, single_shot

    seen, ticked = [], threading.Event()
    timer = single_shot(lambda: (seen.append((is_busy(), [d.isModal() for d in shown_dialogs()])), ticked.set()))
    timer.start(0)
    with busy_dialog("Export"):
        assert in_worker(ticked.wait)(WAIT_S)
    assert seen == [(True, [True])] and not shown_dialogs() and not is_busy()


def test_cancel_reaches_the_worker_and_the_dialog_stays_until_it_stops(desktop):
    from CardiacEPCore.ui.jobs import progress_dialog, single_shot

    checked, still_shown = threading.Event(), []
    check = single_shot(lambda: (still_shown.append(len(shown_dialogs())), checked.set()))
    cancel = single_shot(lambda: (shown_dialogs()[0].cancel(), check.start(200)))
    cancel.start(0)

    @in_worker
    def job(progress):
        progress(0, "Starting")
        checked.wait(WAIT_S)
        progress(0.5, "Going on")

    with pytest.raises(Cancelled), progress_dialog("Map") as progress:
        job(progress)
    assert still_shown == [1] and not shown_dialogs()
