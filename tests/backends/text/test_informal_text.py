"""Normalisation of informal text. The expected values are model-written, from the grammar of each language."""

import pytest

import sikia

CODES = [
    ("sw", "Till 5432109", "Till tano nne tatu mbili moja sifuri tisa"),
    ("sw", "PIN yako ni 8934", "PIN yako ni nane tisa tatu nne"),
    ("sw", "Piga 999 au 112", "Piga tisa tisa tisa au moja moja mbili"),
    ("sw", "*334# au *14*2#", "nyota tatu tatu nne reli au nyota moja nne nyota mbili reli"),
    ("sw", "Salio la akaunti yako ni 4500", "Salio la akaunti yako ni elfu nne na mia tano"),
    ("sw", "Walipiga kura 2022", "Walipiga kura elfu mbili ishirini na mbili"),
    ("sw", "kadi **** XXXX-1234", "kadi, one two three four"),
    ("sw", "QG7XK2L", "Q G seven X K two L"),
    ("sw", "NPK 20:10:10", "N P K ishirini, kumi, kumi"),
    ("si", "ගිණුම් අංකය 5213", "ගිණුම් අංකය පහයි දෙකයි එකයි තුන"),
    ("si", "1919ට කතා කරන්න", "එකයි නවයයි එකයි නවයට කතා කරන්න"),
    ("si", "පොලිසිය 2019 දී", "පොලිසිය දෙ දහස් දහනවයේ දී"),
    ("en", "Your PIN is 1984", "Your PIN is one nine eight four"),
]
MONEY_AND_UNITS = [
    ("sw", "Ksh 2.4 milioni", "shilingi milioni mbili nukta nne"),
    ("sw", "USD bilioni 7", "dola bilioni saba"),
    ("sw", "Sh500/siku", "shilingi mia tano kwa siku"),
    ("sw", "5 mg/kg/day", "miligramu tano kwa kilo kwa siku"),
    ("sw", "cm³ 9 na g 7", "sentimita za ujazo tisa na gramu saba"),
    ("sw", "Vidonge 2x3", "Vidonge viwili mara tatu"),
    ("si", "රු. බිලියන 1.2", "රුපියල් බිලියන එකයි දශම දෙක"),
    ("si", "5 mg/kg", "කිලෝග්‍රෑමයට මිලිග්‍රෑම් පහ"),
    ("si", "පැය 2 1/2ක්", "පැය දෙකහමාරක්"),
    ("en", "$5/month for a 5 kg bag of 5 kg.", "five dollars per month for a five kilogram bag of five kilograms."),
]
TIMES = [
    ("sw", "saa 9:30 asubuhi", "saa tatu na nusu asubuhi"),
    ("sw", "saa 3:30 asubuhi", "saa tatu na nusu asubuhi"),
    ("sw", "saa 02:30 asubuhi", "saa mbili na nusu asubuhi"),
    ("sw", "saa 07:30", "saa moja na nusu asubuhi"),
    ("sw", "saa 8 asubuhi", "saa mbili asubuhi"),
    ("sw", "saa 9:00 hadi saa 16:00", "saa tatu asubuhi hadi saa kumi jioni"),
    ("sw", "saa 2:15 hadi 4:15 asubuhi", "saa mbili na robo hadi saa nne na robo asubuhi"),
    ("si", "8.15 සිට 4.30 දක්වා", "අටයි පහළොවේ සිට හතරයි තිහ දක්වා"),
    ("si", "මීටර් 8.15ට", "මීටර් අටයි දශම එකයි පහට"),
]
AGREEMENT_AND_INFLECTION = [
    ("sw", "mgonjwa 1 kati ya 4", "mgonjwa mmoja kati ya wanne"),
    ("sw", "Waliojeruhiwa ni 12, vyote 4", "Waliojeruhiwa ni kumi na wawili, vyote vinne"),
    ("sw", "Tembo 1-3 Azam", "Tembo moja kwa tatu Azam"),
    ("sw", "Juni 1", "Juni mosi"),
    ("si", "ළමයි 3ක්", "ළමයි තුන් දෙනෙක්"),
    ("si", "පොත් 3ක්", "පොත් තුනක්"),
    ("si", "2-5 අතර", "දෙකත් පහත් අතර"),
    ("si", "ජූලි 21දා 2 වතාවක්", "ජූලි විසි එක් වැනිදා දෙ වතාවක්"),
    ("si", "ලකුණු 90/3ක්", "කඩුලු තුනකට ලකුණු අනූවක්"),
    ("en", "Henry VIII, Chapter IV", "Henry the eighth, Chapter four"),
    ("en", "In 1984 people had 1500 cars", "In nineteen eighty four people had one thousand five hundred cars"),
]
SCHOOL_AND_CHAT_NOTATION = [
    ("sw", "45-15=30", "arobaini na tano toa kumi na tano ni sawa na thelathini"),
    ("en", "9 - 2 - 1 = 6", "nine minus two minus one equals six"),
    ("sw", "darasa IV, (b) na (iii)", "darasa la nne, be na tatu"),
    ("sw", "Jnne - Alh", "Jumanne hadi Alhamisi"),
    ("sw", "Mt. 5:3 na Mt. Petro", "Mathayo sura ya tano mstari wa tatu na Mtakatifu Petro"),
    ("sw", "EACC", "E A C C"),
    ("sw", "haraka2 xaxa, poaaaa thx", "harakaharaka sasa, poa thanks"),
    ("sw", "cjui kama atakuja leo", "sijui kama atakuja leo"),
    ("sw", "VP wa Kenya", "V P wa Kenya"),
    ("si", "උ/පෙළ", "උසස් පෙළ"),
    ("en", "sooo goood", "so good"),
]
ROMANISED_SINHALA = [
    ("si", "api heta gedara yanawa", "අපි හෙට ගෙදර යනවා"),
    ("si", "Oya office ekata awada?", "ඔයා office එකට ආවද?"),
    ("si", "mta slli dnna", "මට සල්ලි දෙන්න"),
    ("si", "mata rupiyal 500k denna", "මට රුපියල් පන් සියයක් දෙන්න"),
    ("si", "මම Maharagama යනවා", "මම මහරගම යනවා"),
    ("si", "මේ component එකේ state එක", "මේ component එකේ state එක"),
    ("si", "I have one bath a day", "I have one bath a day"),
    ("si", "mama www.mama.lk balanna 5 km giya", "මම W W W dot mama dot L K බලන්න කිලෝමීටර් පහ ගියා"),
]


@pytest.mark.parametrize(
    ("lang", "raw_text", "expected"),
    CODES + MONEY_AND_UNITS + TIMES + AGREEMENT_AND_INFLECTION + SCHOOL_AND_CHAT_NOTATION + ROMANISED_SINHALA,
)
def test_read_normalises_informal_text(lang, raw_text, expected):
    assert sikia.read(raw_text, lang).spoken == expected


def test_read_preserves_raw_text_of_romanised_words():
    tokens = sikia.read("mata bath 2k one", "si").tokens
    assert [(token.raw_text, token.semiotic_class) for token in tokens[1:3]] == [
        ("bath", "romanised"),
        ("2k", "number"),
    ]
