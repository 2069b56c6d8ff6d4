"""Continuous batching: concurrent requests share each decode step, and join and leave the batch between frames.

Generation is driven by demand. A thread that waits for audio schedules the next step, or waits for the step in
progress, and a step advances every request in the batch. Nothing runs while no thread is waiting, so a scheduler that
preempts the waiting threads also frees the processor.
"""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from sikia.backends.errors import SynthesisError
from sikia.backends.tts.orpheus.frame_decoder import FrameDecoder, SequenceState
from sikia.backends.tts.orpheus.snac_decoder import SnacDecoder, SnacStream
from sikia.backends.tts.orpheus.tokens import SamplingParameters, create_truncation_error, get_max_frame_count


@dataclass(eq=False)
class _GenerationJob:
    """One prompt's progress. The worker thread appends to `chunks`, and sets `is_finished` after its last write."""

    prompt_ids: Sequence[int]
    sampling: SamplingParameters
    snac_decoder: SnacDecoder
    stream: SnacStream
    chunks: deque[np.ndarray] = field(default_factory=deque)
    error: Exception | None = None
    is_finished: bool = False
    is_cancelled: bool = False

    def finish(self, error: Exception | None = None) -> None:
        self.error = error
        self.is_finished = True


class ContinuousBatcher:
    """Shares `frame_decoder` among threads. A waiting thread calls `check_preemption`, which may block or raise."""

    def __init__(self, frame_decoder: FrameDecoder, check_preemption: Callable[[], None] = lambda: None) -> None:
        self._frame_decoder = frame_decoder
        self._check_preemption = check_preemption
        self._queued_jobs: deque[_GenerationJob] = deque()
        self._lock = threading.Lock()
        self._current_step: Future[None] | None = None
        # PyTorch keeps its thread pool and library handles per thread, so one thread does all the device's work.
        self._worker = ThreadPoolExecutor(1, "sikia-orpheus")
        # Only the worker thread uses these two.
        self._active_jobs: dict[_GenerationJob, SequenceState] = {}
        self._frame_steps: Iterator[None] | None = None

    def generate_audio(
        self,
        prompts: Sequence[Sequence[int]],
        seeds: Sequence[int],
        sampling: SamplingParameters,
        snac_decoder: SnacDecoder,
    ) -> Generator[tuple[int, np.ndarray | SynthesisError]]:
        """Yield (prompt index, chunk of samples) as chunks are decoded. Closing the generator cancels the prompts.

        A prompt that reaches its frame limit yields a `SynthesisError` last. Any other error is raised.
        """
        jobs = {
            index: _GenerationJob(prompt_ids, sampling, snac_decoder, SnacStream(seed))
            for index, (prompt_ids, seed) in enumerate(zip(prompts, seeds, strict=True))
        }
        self._queued_jobs.extend(jobs.values())
        try:
            while jobs:
                if not any(job.chunks or job.is_finished for job in jobs.values()):
                    self._check_preemption()
                    self._wait_for_step()
                for index, job in list(jobs.items()):
                    if job.chunks:
                        yield index, job.chunks.popleft()
                    # `chunks` is read again, since the last chunk may have arrived just before `is_finished`.
                    elif job.is_finished and not job.chunks:
                        del jobs[index]
                        if isinstance(job.error, SynthesisError):
                            yield index, job.error
                        elif job.error:
                            raise job.error
        finally:
            for job in jobs.values():
                job.is_cancelled = True

    def _wait_for_step(self) -> None:
        with self._lock:
            if self._current_step is None or self._current_step.done():
                self._current_step = self._worker.submit(self._run_step)
            step = self._current_step
        step.result()

    def _run_step(self) -> None:
        """Run to the next preemption point: one token in eager execution, or one frame with a CUDA graph."""
        self._frame_steps = self._frame_steps or self._generate_frame()
        try:
            next(self._frame_steps)
        except StopIteration:
            self._frame_steps = None
        except Exception as error:  # Such as running out of memory. It fails this batch, and not later requests.
            self._frame_steps = None
            for job in list(self._active_jobs):
                self._remove_job(job, error)

    def _generate_frame(self) -> Iterator[None]:
        """Update the batch, add one frame to each job in it, and decode the audio that is ready."""
        for job in [job for job in self._active_jobs if job.is_cancelled]:
            self._remove_job(job)
        self._admit_queued_jobs()
        if not self._active_jobs:
            return

        frames = yield from self._frame_decoder.decode_frame(list(self._active_jobs.values()))
        for job, frame in zip(list(self._active_jobs), frames, strict=True):
            if frame is None:
                job.stream.is_complete = True
            elif len(job.stream.frames) >= get_max_frame_count(job.prompt_ids):
                self._remove_job(job, create_truncation_error())
            else:
                job.stream.frames.append(frame)

        self._decode_audio()
        for job in [job for job in self._active_jobs if job.stream.is_complete]:
            self._remove_job(job)

    def _admit_queued_jobs(self) -> None:
        while self._queued_jobs and self._frame_decoder.free_row_count:
            job = self._queued_jobs.popleft()
            if job.is_cancelled:
                continue
            try:
                self._active_jobs[job] = self._frame_decoder.add_sequence(job.prompt_ids, job.stream.seed, job.sampling)
            except Exception as error:  # A prompt that cannot be prefilled fails alone.
                job.finish(error)

    def _decode_audio(self) -> None:
        """Decode every chunk that is ready, in batches. Voices that share the language model may differ in codec."""
        for snac_decoder in {job.snac_decoder for job in self._active_jobs}:
            job_by_stream = {job.stream: job for job in self._active_jobs if job.snac_decoder is snac_decoder}
            while samples_by_stream := snac_decoder.decode_next_chunks(job_by_stream):
                for stream, samples in samples_by_stream.items():
                    job_by_stream[stream].chunks.append(samples)

    def _remove_job(self, job: _GenerationJob, error: Exception | None = None) -> None:
        self._frame_decoder.remove_sequence(self._active_jobs.pop(job))
        job.finish(error)
