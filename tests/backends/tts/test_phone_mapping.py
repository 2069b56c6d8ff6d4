import pytest

from sikia.backends.errors import InputError
from sikia.backends.tts.phone_mapping import SymbolMapper


@pytest.fixture
def mapper():
    return SymbolMapper(set("tanrəʃ "), "voice")


@pytest.mark.parametrize(("symbols", "expected"), [("ʈæːɳɚc", "tanərtʃ"), ("ta-na", "ta na"), ("Tã", "ta")])
def test_map_symbols_substitutes_fallbacks(mapper, symbols, expected):
    assert mapper.map_symbols(symbols) == expected


def test_map_symbols_records_substitutions(mapper):
    mapper.map_symbols("ʈaː")
    assert mapper.substitutions == {"ʈ": "t", "ː": ""}


def test_map_symbols_rejects_phone_without_fallback(mapper):
    with pytest.raises(InputError, match="no symbol for “ʘ”"):
        mapper.map_symbols("ʘ")
