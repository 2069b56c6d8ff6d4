"""Baseline for the listening benchmarks: a plain Gradio form that stores a rating and returns the next clip.

python -m benchmarks.baselines.gradio_form CLIP_DIRECTORY PORT
"""

import itertools
import sqlite3
import sys
import threading
from pathlib import Path

import gradio as gr


def serve_rating_form(clip_directory: Path, port: int) -> None:
    clip_paths = itertools.cycle(sorted(clip_directory.glob("*/*.wav")))
    lock = threading.Lock()
    connection = sqlite3.connect(clip_directory / "plain.db", check_same_thread=False)
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS ratings (score)"
    )

    def store_rating(score: int) -> str:
        with lock, connection:
            connection.execute("INSERT INTO ratings VALUES (?)", [score])
            return str(next(clip_paths))

    with gr.Blocks(analytics_enabled=False) as page:
        audio = gr.Audio(autoplay=True)
        score = gr.Radio([1, 2, 3, 4, 5], value=3)
        # Gradio's default concurrency limit of 1 would handicap the baseline.
        gr.Button("Next").click(store_rating, score, audio, concurrency_limit=None)
    theme = gr.themes.Base(font=["sans-serif"], font_mono=["monospace"])
    page.launch(server_port=port, allowed_paths=[str(clip_directory)], theme=theme)


if __name__ == "__main__":
    serve_rating_form(Path(sys.argv[1]), int(sys.argv[2]))
