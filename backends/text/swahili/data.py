"""Swahili tables for normalisation. Braces enclose English words. Model-written."""

MONTHS = "Januari Februari Machi Aprili Mei Juni Julai Agosti Septemba Oktoba Novemba Desemba".split()
# The number follows the name of its unit, or replaces the ellipsis if there is one.
UNIT_NAMES = {
    "percent": "asilimia", "kilometre": "kilomita", "metre": "mita", "centimetre": "sentimita",
    "millimetre": "milimita", "nanometre": "nanomita", "foot": "futi", "mile": "maili", "yard": "yadi",
    "hectare": "hekta", "kilogram": "kilogramu", "gram": "gramu", "milligram": "miligramu", "pound": "ratili",
    "litre": "lita", "millilitre": "mililita", "kilometre per hour": "kilomita … kwa saa",
    "mile per hour": "maili … kwa saa", "celsius": "nyuzi joto … Selsiasi", "fahrenheit": "nyuzi joto … Farenhaiti",
    "degree": "nyuzi", "millisecond": "milisekunde", "second": "sekunde", "minute": "dakika", "hour": "saa",
    "kilobyte": "kilobaiti", "megabyte": "megabaiti", "gigabyte": "gigabaiti", "terabyte": "terabaiti",
    "megabit per second": "megabiti … kwa sekunde", "megapixel": "megapikseli", "pixel": "pikseli", "hertz": "hezi",
    "kilohertz": "kilohezi", "megahertz": "megahezi", "gigahertz": "gigahezi", "watt": "wati", "kilowatt": "kilowati",
    "megawatt": "megawati", "kilowatt hour": "kilowati saa", "volt": "volti", "kilovolt": "kilovolti",
    "milliampere": "miliampea", "milliampere hour": "miliampea saa", "decibel": "desibeli", "square": "za mraba",
    "cubic": "za ujazo", "usd": "dola", "aud": "dola za Australia", "eur": "yuro", "gbp": "pauni", "jpy": "yeni",
    "rupee": "rupia", "shilling": "shilingi", "franc": "faranga", "naira": "naira", "cedi": "sedi", "rand": "randi",
    "dirham": "dirhamu", "microgram": "mikrogramu", "decilitre": "desilita", "millimole": "milimoli",
    "millimetre of mercury": " … milimita za zebaki", "kilocalorie": "kilokalori", "day": "siku", "week": "wiki",
    "month": "mwezi", "year": "mwaka",
}  # fmt: skip
# Short forms of unit names in a denominator, after "kwa" (per).
PER_UNIT_NAMES = {"kilogramu": "kilo"}
SCALE_BY_WORD = {"milioni": "million", "bilioni": "billion", "trilioni": "trillion"}
WEEKDAYS = "Jumatatu Jumanne Jumatano Alhamisi Ijumaa Jumamosi Jumapili".split()
WEEKDAY_ABBREVIATIONS = {
    "Jtatu": "Jumatatu", "J3": "Jumatatu", "Jnne": "Jumanne", "J4": "Jumanne", "Jtano": "Jumatano", "J5": "Jumatano",
    "Alh": "Alhamisi", "Ijm": "Ijumaa", "Jmosi": "Jumamosi", "Jpili": "Jumapili",
}  # fmt: skip
MONTH_ABBREVIATIONS = {month[:3]: month for month in MONTHS if month != "Mei"} | {"Sept": "Septemba"}
LETTER_NAMES = {letter: letter + "e" for letter in "bdfghjklmnprstvwyz"} | {vowel: vowel for vowel in "aeiou"}
LETTER_NAMES["c"] = "che"
# Nouns that take an ordinal, and the associative linker of the noun class of each.
LINKER_BY_NUMBERED_NOUN = {
    "sura": "ya", "sehemu": "ya", "karne": "ya", "awamu": "ya", "hatua": "ya", "mada": "ya", "ibara": "ya",
    "darasa": "la", "somo": "la", "daraja": "la", "zoezi": "la", "juzuu": "ya", "kidato": "cha", "kitabu": "cha",
    "kifungu": "cha", "muhula": "wa", "ukurasa": "wa",
}  # fmt: skip
CHAT_ABBREVIATIONS = {
    "vp": "vipi", "sn": "sana", "ww": "wewe", "mm": "mimi", "nn": "nini", "kwnn": "kwa nini", "kwann": "kwa nini",
    "wp": "wapi", "pw": "poa", "sw": "sawa", "ss": "sasa", "xaxa": "sasa", "xawa": "sawa", "xana": "sana",
    "xema": "sema", "axante": "asante", "asnt": "asante", "tfdhl": "tafadhali", "hbr": "habari", "mmb": "mambo",
    "lkn": "lakini", "ktk": "katika", "kbs": "kabisa", "krb": "karibu", "bdo": "bado", "bd": "bado", "ndo": "ndio",
    "cjui": "sijui", "cna": "sina", "cyo": "siyo", "cku": "siku", "cmu": "simu", "ucku": "usiku", "m2": "mtu",
    "wa2": "watu", "ki2": "kitu", "2ko": "tuko",
}  # fmt: skip
# Words that mark the following number as a code, which is verbalised digit by digit.
CODE_LEFT_CUE_PATTERN = r"""(?x:
    (?: pin | otp | code | paybill | pay[ ]bill | till | msimbo | nenosiri | (?: namba | nambari ) )
    (?: [ ] (?: yako | yangu | yake | yetu | wako | wa[ ]\w+ | ya[ ]\w+ | no\.? | number ) ){0,3} (?: [ ]ni | : )? [ ]?
  | (?: akaunti | account | kitambulisho | s\.?l\.?p\.? | box | sanduku[ ]la[ ]posta ) (?: [ ]no\.? )? :? [ ]?
  | \w{0,8} (?: piga | pigie | pigia ) (?: [ ] (?: simu | bure | kwa | kwenda | polisi ) ){0,4} [ ]
  | (?: neno | ujumbe | sms | meseji ) (?: [ ]\S+ ){0,3} [ ] (?: kwenda | kwa ) [ ]
)"""
CURRENCY_BY_SYMBOL = {"/=": "shilling", "shilingi": "shilling", "Shilingi": "shilling"}
_TITLE_ABBREVIATIONS = {
    "Dkt": "Daktari", "Dk": "Daktari", "Dr": "Daktari", "Bw": "Bwana", "Prof": "Profesa", "Mhe": "Mheshimiwa",
    "Mh": "Mheshimiwa", "Mwl": "Mwalimu", "Mch": "Mchungaji", "Ndg": "Ndugu", "Mr": "Bwana", "Mrs": "Bibi",
    "Bi": "Bibi",
}  # fmt: skip
ABBREVIATIONS = {
    spelling + dot: title
    for abbreviation, title in _TITLE_ABBREVIATIONS.items()
    for spelling in (abbreviation, abbreviation.upper())
    for dot in ("", ".")
} | {
    "Mt.": "Mtakatifu", "St.": "{Saint}", "Jr.": "{Junior}", "Jr": "{Junior}",
    "Ltd": "{Limited}", "Inc.": "{Incorporated}",
    "n.k": "na kadhalika", "nk": "na kadhalika", "k.m.": "kwa mfano", "k.m": "kwa mfano", "k.v.": "kama vile",
    "mf.": "mfano", "uk.": "ukurasa", "S.L.P.": "sanduku la posta", "S.L.P": "sanduku la posta", "vs": "dhidi ya",
    "vs.": "dhidi ya", "K.K.": "kabla ya Kristo", "B.K.": "baada ya Kristo", "Kumb.": "Kumbukumbu",
    "Tar.": "tarehe", "tar.": "tarehe", "dk.": "dakika", "taz.": "tazama",
}  # fmt: skip
ABBREVIATIONS |= WEEKDAY_ABBREVIATIONS
ABBREVIATIONS |= {abbreviation.lower(): weekday for abbreviation, weekday in WEEKDAY_ABBREVIATIONS.items()}
SYMBOL_NAMES = {
    "&": "na", "+": "jumlisha", "=": "ni sawa na", "@": "{at}", "%": "asilimia", "×": "mara", "÷": "gawanya kwa",
    "<": "chini ya", ">": "zaidi ya", "≤": "isiyozidi", "≥": "angalau", "±": "ongeza au punguza", "°": "nyuzi",
    "~": "takribani", "≈": "takribani", "©": "hakimiliki", "²": "mraba", "³": "kipeo cha tatu",
}  # fmt: skip
KEYPAD_SYMBOL_NAMES = {"*": "nyota", "#": "reli"}
URL_SYMBOL_NAMES = {
    ".": "nukta", "@": "{at}", "/": "mkwaju", "-": "kistari", "_": "kistari chini", ":": "nukta mbili", "?": "kiulizo",
    "=": "sawa na", "&": "na", "#": "alama ya reli", "+": "jumlisha", "%": "asilimia", "~": "{tilde}",
}  # fmt: skip
BIBLE_BOOKS = frozenset(
    """Mwanzo Kutoka Walawi Hesabu Kumbukumbu Torati Yoshua Waamuzi Ruthu Samweli Wafalme Nyakati Ezra Nehemia
    Esta Ayubu Zaburi Mithali Methali Mhubiri Isaya Yeremia Maombolezo Ezekieli Danieli Hosea Yoeli Amosi
    Obadia Yona Mika Nahumu Habakuki Sefania Hagai Zekaria Malaki Mathayo Matayo Marko Luka Yohana Yohane
    Yoane Matendo Warumi Waroma Wakorintho Wagalatia Waefeso Wafilipi Wakolosai Wathesalonike Timotheo Tito
    Filemoni Waebrania Yakobo Petro Yuda Ufunuo""".split()
)
BIBLE_BOOK_ABBREVIATIONS = {
    "Mwa": "Mwanzo", "Kut": "Kutoka", "Law": "Walawi", "Hes": "Hesabu", "Kum": "Kumbukumbu", "Yos": "Yoshua",
    "Amu": "Waamuzi", "Sam": "Samweli", "Fal": "Wafalme", "Ayu": "Ayubu", "Zab": "Zaburi", "Mit": "Mithali",
    "Mhu": "Mhubiri", "Isa": "Isaya", "Yer": "Yeremia", "Eze": "Ezekieli", "Dan": "Danieli", "Mal": "Malaki",
    "Mt": "Mathayo", "Mat": "Mathayo", "Math": "Mathayo", "Mk": "Marko", "Lk": "Luka", "Yn": "Yohana", "Yoh": "Yohana",
    "Mdo": "Matendo", "Rum": "Warumi", "Kor": "Wakorintho", "Gal": "Wagalatia", "Efe": "Waefeso", "Flp": "Wafilipi",
    "Kol": "Wakolosai", "Tim": "Timotheo", "Ebr": "Waebrania", "Yak": "Yakobo", "Pet": "Petro", "Ufu": "Ufunuo",
}  # fmt: skip
# A number after one of these names is verbalised in English.
ENGLISH_PRODUCT_NAMES = frozenset(
    "windows android iphone ios galaxy boeing airbus playstation formula channel covid".split()
)
