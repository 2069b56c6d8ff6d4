import pytest

from sikia.backends.sentence_lists import Sentence, read_sentences


@pytest.mark.parametrize("suffix", [".wav", ".FLAC", ".webm", ".aac", ".aiff"])
def test_read_sentences_strips_audio_suffix_from_id(tmp_path, suffix):
    path = tmp_path / "sentences.csv"
    path.write_text(f"file,text\nclip.01{suffix},Habari")
    assert read_sentences(path) == [Sentence("clip.01", "Habari")]
