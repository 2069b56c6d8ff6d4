"""English tables for normalisation and G2P. Model-written."""

MONTHS = "January February March April May June July August September October November December".split()
# Letters that Unicode decomposition does not reduce to ASCII.
ASCII_FOLDING = str.maketrans(dict(zip("ßæÆœŒøØłŁıđŋ", "ss ae Ae oe Oe o O l L i d ng".split(), strict=True)))
UNSTRESSED_FUNCTION_WORDS = frozenset("a an and as at for from in is it of or the to with".split())
# Pronounced as words even in upper case.
WORD_ACRONYMS = frozenset("ram rom sim pin lan wan gif dom vat zip cop app web new not yes the and you".split())
# Pronounced letter by letter even in lower case.
INITIALISMS = frozenset("api ui url cli ios os io uk usb pdf ok ai lk tz ke ug".split())
# Technology terms and regional names that CMUdict lacks, and overrides of its first pronunciation.
SUPPLEMENTARY_LEXICON = {
    "airtel": "EH1 R T EH2 L", "app": "AE1 P", "async": "EY1 S IH2 NG K", "boolean": "B UW1 L IY0 AH0 N",
    "colombo": "K AH0 L AH1 M B OW0", "coronavirus": "K ER0 OW1 N AH0 V AY2 R AH0 S", "covid": "K OW1 V IH0 D",
    "emoji": "IH0 M OW1 JH IY0", "github": "G IH1 T HH AH2 B", "gmail": "JH IY1 M EY2 L", "huawei": "W AA1 W EY2",
    "javascript": "JH AA1 V AH0 S K R IH2 P T", "jpeg": "JH EY1 P EH2 G", "json": "JH EY1 S AH0 N",
    "linux": "L IH1 N AH0 K S", "nvidia": "EH0 N V IH1 D IY0 AH0", "redux": "R IY1 D AH2 K S",
    "sinhala": "S IH1 N HH AH0 L AH0", "sri": "SH R IY1", "tiktok": "T IH1 K T AA2 K", "whatsapp": "W AH1 T S AE2 P",
    "wi": "W AY1", "fi": "F AY1", "wifi": "W AY1 F AY2", "xiaomi": "SH AW1 M IY0", "read": "R IY1 D",
    "use": "Y UW1 Z", "kandy": "K AE1 N D IY0", "galle": "G AO1 L", "jaffna": "JH AE1 F N AH0",
    "negombo": "N IH0 G AA1 M B OW0",
}  # fmt: skip
ABBREVIATIONS = {
    "Dr.": "Doctor", "Dr": "Doctor", "Mr.": "Mister", "Mr": "Mister", "Mrs.": "Missus", "Mrs": "Missus", "Ms.": "Miz",
    "Prof.": "Professor", "Rev.": "Reverend", "Hon.": "Honourable", "Gen.": "General", "Sgt.": "Sergeant",
    "Jr.": "Junior", "Jr": "Junior", "Sr.": "Senior", "St.": "Saint", "Mt.": "Mount", "Ltd.": "Limited",
    "Ltd": "Limited", "Pvt.": "Private", "Inc.": "Incorporated", "vs.": "versus", "vs": "versus",
    "e.g.": "for example", "i.e.": "that is", "etc": "et cetera", "C++": "C plus plus", "C#": "C sharp",
    "24/7": "twenty four seven", "A/C No": "account number", "A/C No.": "account number", "Acc. No.": "account number",
    "Acc No": "account number", "P.O.": "P O", "Tel.": "telephone", "approx.": "approximately", "Dept.": "Department",
}  # fmt: skip
UNDOTTED_ABBREVIATIONS = frozenset(abbreviation.rstrip(".") for abbreviation in ABBREVIATIONS)
# SMS spellings, which are expanded in the text of every language.
CHAT_ABBREVIATIONS = {
    "pls": "please", "plz": "please", "plse": "please", "tnx": "thanks", "thx": "thanks", "thnx": "thanks",
    "thanx": "thanks", "thnks": "thanks", "tq": "thank you", "msg": "message", "msgs": "messages", "txt": "text",
    "tmrw": "tomorrow", "tmr": "tomorrow", "2day": "today", "2moro": "tomorrow", "2nite": "tonight", "b4": "before",
    "gr8": "great", "l8r": "later", "bcz": "because", "bcoz": "because", "coz": "because", "btw": "by the way",
    "idk": "I don't know", "ppl": "people", "sry": "sorry", "gud": "good",
    "hbd": "happy birthday", "bday": "birthday", "ur": "your", "abt": "about", "frnd": "friend",
}  # fmt: skip
SYMBOL_NAMES = {
    "&": "and", "+": "plus", "=": "equals", "@": "at", "%": "percent", "×": "times", "÷": "divided by",
    "<": "less than", ">": "more than", "≤": "at most", "≥": "at least", "±": "plus or minus", "°": "degrees",
    "~": "about", "≈": "about", "©": "copyright", "²": "squared", "³": "cubed",
}  # fmt: skip
KEYPAD_SYMBOL_NAMES = {"*": "star", "#": "hash"}
URL_SYMBOL_NAMES = {
    ".": "dot", "@": "at", "/": "slash", "-": "dash", "_": "underscore", ":": "colon", "?": "question mark",
    "=": "equals", "&": "and", "#": "hash", "+": "plus", "%": "percent", "~": "tilde",
}  # fmt: skip
# The name of a unit that is absent from this table is its id.
UNIT_NAMES = {
    "celsius": "degree Celsius", "fahrenheit": "degree Fahrenheit", "usd": "dollar", "aud": "Australian dollar",
    "eur": "euro", "gbp": "pound", "jpy": "yen", "rupee": "rupee", "shilling": "shilling", "franc": "franc",
    "naira": "naira", "cedi": "cedi", "rand": "rand", "dirham": "dirham",
}  # fmt: skip
IRREGULAR_PLURALS = {
    "foot": "feet",
    "percent": "percent",
    "yen": "yen",
    "penny": "pence",
    "naira": "naira",
    "rand": "rand",
}
BIBLE_BOOK_ABBREVIATIONS = {
    "Gen": "Genesis", "Ex": "Exodus", "Deut": "Deuteronomy", "Ps": "Psalm", "Prov": "Proverbs", "Isa": "Isaiah",
    "Matt": "Matthew", "Mk": "Mark", "Lk": "Luke", "Jn": "John", "Rom": "Romans", "Cor": "Corinthians",
    "Gal": "Galatians", "Eph": "Ephesians", "Heb": "Hebrews", "Rev": "Revelation",
}  # fmt: skip
# A Roman numeral is a cardinal after these nouns, and an ordinal after a name.
NUMBERED_NOUNS = frozenset(
    "war chapter part volume book act section grade class type phase stage level form article".split()
)
# Words that mark the following number as a code, which is verbalised digit by digit.
CODE_LEFT_CUE_PATTERN = r"""(?x:
    (?: pin | otp | code | paybill | till | passcode | password | extension | box
      | (?: account | a/c | acc\. | id | card | phone | reference | ref\. | order | till | paybill )
        [ ] (?: number | no\.? ) )
    (?: [ ]is | : )? [ ]?
  | (?: call | dial ) [ ]
)"""
BIBLE_BOOKS = frozenset(
    """Genesis Exodus Leviticus Numbers Deuteronomy Joshua Judges Ruth Samuel Kings Chronicles Ezra Nehemiah
    Esther Job Psalm Psalms Proverbs Ecclesiastes Isaiah Jeremiah Lamentations Ezekiel Daniel Hosea Joel
    Amos Jonah Micah Zechariah Malachi Matthew Mark Luke John Acts Romans Corinthians Galatians Ephesians
    Philippians Colossians Thessalonians Timothy Titus Hebrews James Peter Revelation""".split()
)
