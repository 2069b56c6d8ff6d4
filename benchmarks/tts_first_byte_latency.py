"""Time to first audio of a paragraph through OpenAI's client, per format. The Speak tab requests pcm.

    python -m benchmarks.tts_first_byte_latency DATA_DIRECTORY

Every request goes to a local server that this script starts.
"""

import statistics
import tempfile
import time
from pathlib import Path

import openai

from benchmarks.helpers.timing import get_data_directory
from sikia.backends.audio_encoding import CODEC_SPECS
from sikia.backends.sentence_lists import read_sentences
from tests.helpers.server_process import ServerProcess

PARAGRAPH_COUNT = 7
SENTENCES_PER_PARAGRAPH = 5
# Longer than any format's header, so that the chunk contains audio.
FIRST_CHUNK_BYTES = 1000
# Time for the server to cancel the rest of the synthesis.
CANCELLATION_DELAY_S = 0.5


def measure_first_chunk_latency(client: openai.OpenAI, text: str, response_format: str) -> float:
    speech_api = client.audio.speech.with_streaming_response
    start_time = time.perf_counter()
    with speech_api.create(model="tts-1", voice="alloy", input=text, response_format=response_format) as response:
        next(response.iter_bytes(FIRST_CHUNK_BYTES))
        latency_s = time.perf_counter() - start_time
    time.sleep(CANCELLATION_DELAY_S)
    return latency_s


def main() -> None:
    sentences = [sentence.text for sentence in read_sentences(get_data_directory() / "text" / "sw_news_ntrex.tsv")]
    offsets = range(0, PARAGRAPH_COUNT * SENTENCES_PER_PARAGRAPH, SENTENCES_PER_PARAGRAPH)
    paragraphs = [" ".join(sentences[offset : offset + SENTENCES_PER_PARAGRAPH]) for offset in offsets]
    with tempfile.TemporaryDirectory() as directory, ServerProcess(Path(directory) / "data") as server:
        client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused")
        for paragraph in paragraphs:  # Warm-up.
            measure_first_chunk_latency(client, paragraph, "mp3")
        for response_format in CODEC_SPECS:
            latencies_s = [measure_first_chunk_latency(client, paragraph, response_format) for paragraph in paragraphs]
            print(f"{response_format}: {1e3 * statistics.median(latencies_s):.0f} ms")


if __name__ == "__main__":
    main()
