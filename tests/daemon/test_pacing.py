import time

from tgrepd_daemon.scheduling import pacing
from tgrepd_daemon.scheduling.pacing import PacedJob, Pacer
from tgrepd_engine.runtime.job import Job


def test_only_a_long_job_makes_way_and_only_while_a_short_one_runs(monkeypatch):
    pacer, short, pauses = Pacer(2), Job(), []

    def pause(seconds):
        pauses.append(seconds)
        pacer.short_jobs.discard(short)

    monkeypatch.setattr(pacing.time, "sleep", pause)
    monkeypatch.setattr(pacing, "_MAKE_WAY_SECONDS", 60)
    job = PacedJob(pacer)
    job.begin_pacing()
    pacer.short_jobs.add(short)
    began = time.thread_time()
    while job not in pacer.long_jobs:
        job.check()
        assert time.thread_time() - began < 10
    assert (pauses, pacer.short_jobs) == ([], {short})
    job.check()
    job.check()
    assert len(pauses) == 1
    job.step_aside()
    assert not pacer.long_jobs
