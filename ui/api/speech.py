"""POST /v1/audio/speech: streamed text-to-speech, compatible with OpenAI's clients."""

import time
from collections.abc import AsyncIterator
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from sikia.backends.audio import Audio
from sikia.backends.audio_encoding import CODEC_SPECS, AudioStreamEncoder
from sikia.backends.scheduler import Scheduler, TaskQueue, create_speech_task
from sikia.backends.tts.service import SpeechOptions, SpeechStream, SynthesisService, estimate_duration_s
from sikia.ui.api.scheduling import SpeechAdmission
from sikia.ui.api.schemas import SpeechRequest

AUDIO_CONTENT_SCHEMA = {
    codec.media_type: {"schema": {"type": "string", "format": "binary"}} for codec in CODEC_SPECS.values()
}


def create_speech_router(synthesis: SynthesisService, admission: SpeechAdmission) -> APIRouter:
    router = APIRouter()

    @router.post("/audio/speech", response_class=Response, responses={200: {"content": AUDIO_CONTENT_SCHEMA}})
    async def create_speech(speech_request: SpeechRequest, request: Request) -> Response:
        """Synthesise the text, and stream the audio as it is generated."""
        options, queue = await run_in_threadpool(_resolve_request, speech_request, synthesis, admission.scheduler)
        # Cached audio bypasses the queue and the rate limit.
        stream = await run_in_threadpool(synthesis.get_cached_stream, options)
        if stream is None:
            duration_s = estimate_duration_s(speech_request.input)
            stream = await admission.run_request(request, queue, duration_s, partial(synthesis.start_stream, options))

        # Time stretching covers the speeds that lie outside the voice's own range.
        tempo = speech_request.speed / options.speed
        encoder = AudioStreamEncoder(speech_request.response_format, stream.first_chunk.sample_rate, tempo)
        return StreamingResponse(
            _encode_chunks(_generate_chunks(stream, queue), encoder),
            media_type=CODEC_SPECS[speech_request.response_format].media_type,
            headers={
                "Expected-Seconds": f"{stream.expected_duration_s / tempo:.1f}",
                "Content-Language": str(options.lang),
                "X-Accel-Buffering": "no",  # nginx would otherwise buffer the first chunks.
            },
        )

    return router


def _resolve_request(
    speech_request: SpeechRequest, synthesis: SynthesisService, scheduler: Scheduler
) -> tuple[SpeechOptions, TaskQueue]:
    """Return the options with their language and voice resolved, and the queue that the voice runs on."""
    options = synthesis.resolve_options(speech_request.to_synthesis_options(synthesis.registry))
    voice = synthesis.resolve_voice(options.voice_name, str(options.lang))
    return options, scheduler.accelerator if voice.runs_on_accelerator() else scheduler.speech


async def _generate_chunks(stream: SpeechStream, queue: TaskQueue) -> AsyncIterator[Audio]:
    """Synthesise each chunk as its own task, on demand, so that synthesis stops when the client disconnects."""
    yield stream.first_chunk
    if stream.remaining_chunks is None:
        return
    start_time = time.monotonic()
    sent_duration_s = stream.first_chunk.duration_s
    while True:
        remaining_s = max(0, stream.expected_duration_s - sent_duration_s)
        task = create_speech_task(remaining_s, playback_time=start_time + sent_duration_s)
        with queue.reserve_capacity(remaining_s):
            chunk = await queue.run(task, partial(next, stream.remaining_chunks, None))
        if chunk is None:
            return
        sent_duration_s += chunk.duration_s
        yield chunk


async def _encode_chunks(chunks: AsyncIterator[Audio], encoder: AudioStreamEncoder) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        yield await run_in_threadpool(encoder.encode, chunk.to_pcm16())
    yield encoder.finish()
