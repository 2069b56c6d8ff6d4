"""Sinhala tables for normalisation. Braces enclose English words.

The months, and the units that Google's Sinhala normalisation tests use, follow those tests. The rest is model-written.
"""

MONTHS = "ජනවාරි පෙබරවාරි මාර්තු අප්‍රේල් මැයි ජුනි ජූලි අගෝස්තු සැප්තැම්බර් ඔක්තෝබර් නොවැම්බර් දෙසැම්බර්".split()
MONTH_SPELLING_VARIANTS = ["ජූනි", "ජුලි", "ඔක්තෝම්බර්", "අප්‍රියෙල්"]
UNIT_NAMES = {
    "percent": "සියයට", "kilometre": "කිලෝමීටර්", "metre": "මීටර්", "centimetre": "සෙන්ටිමීටර්",
    "millimetre": "මිලිමීටර්", "nanometre": "නැනෝමීටර්", "foot": "අඩි", "mile": "සැතපුම්", "yard": "යාර",
    "hectare": "හෙක්ටයාර්", "kilogram": "කිලෝග්‍රෑම්", "gram": "ග්‍රෑම්", "milligram": "මිලිග්‍රෑම්", "pound": "රාත්තල්",
    "litre": "ලීටර්", "millilitre": "මිලිලීටර්", "kilometre per hour": "පැයට කිලෝමීටර්",
    "mile per hour": "පැයට සැතපුම්", "celsius": "සෙල්සියස් අංශක", "fahrenheit": "ෆැරන්හයිට් අංශක", "degree": "අංශක",
    "millisecond": "මිලිතත්පර", "second": "තත්පර", "minute": "මිනිත්තු", "hour": "පැය", "kilobyte": "කිලෝබයිට්",
    "megabyte": "මෙගාබයිට්", "gigabyte": "ගිගාබයිට්", "terabyte": "ටෙරාබයිට්",
    "megabit per second": "තත්පරයට මෙගාබිට්", "megapixel": "මෙගාපික්සල්", "pixel": "පික්සල්", "hertz": "හර්ට්ස්",
    "kilohertz": "කිලෝහර්ට්ස්", "megahertz": "මෙගාහර්ට්ස්", "gigahertz": "ගිගාහර්ට්ස්", "watt": "වොට්",
    "kilowatt": "කිලෝවොට්", "megawatt": "මෙගාවොට්", "kilowatt hour": "කිලෝවොට් පැය", "volt": "වෝල්ට්",
    "kilovolt": "කිලෝවෝල්ට්", "milliampere": "මිලිඇම්පියර්", "milliampere hour": "මිලිඇම්පියර් පැය", "decibel": "ඩෙසිබල්",
    "square": "වර්ග", "cubic": "ඝන", "usd": "ඇමරිකන් ඩොලර්", "aud": "ඕස්ට්‍රේලියානු ඩොලර්", "eur": "යුරෝ",
    "gbp": "ස්ටර්ලිං පවුම්", "jpy": "යෙන්", "rupee": "රුපියල්", "shilling": "සිලිං", "franc": "ෆ්‍රෑන්ක්",
    "naira": "නයිරා", "cedi": "සේඩි", "rand": "රෑන්ඩ්", "dirham": "ඩිරාම්", "microgram": "මයික්‍රොග්‍රෑම්",
    "decilitre": "ඩෙසිලීටර්", "millimole": "මිලිමෝල්", "millimetre of mercury": "රසදිය මිලිමීටර්",
    "kilocalorie": "කිලෝකැලරි", "day": "දින", "week": "සති", "month": "මාස", "year": "අවුරුදු",
}  # fmt: skip
# Irregular dative forms, which mean "per". The other units take -යට.
PER_UNIT_NAMES = {"hour": "පැයට", "minute": "මිනිත්තුවට", "day": "දිනකට", "week": "සතියකට", "year": "වසරකට", "foot": "අඩියට"}
SCALE_BY_WORD = {"මිලියන": "million", "බිලියන": "billion", "ට්‍රිලියන": "trillion", "ලක්ෂ": "lakh", "කෝටි": "crore"}
# Plural nouns for people and animals. Most are recognised by their suffixes.
ANIMATE_PLURAL_PATTERN = r"""(?x:
    \S{1,20} (?: වරු | වරුන් | යෝ | යන් | වෝ | වන් | ලා | කරුවො )
  | ළමයි | ළමයින් | ළමුන් | සිසුන් | සිසුවියන් | මිනිස්සු | මිනිසුන් | රෝගීන්
  | ගොවීන් | පිරිමි | ගෑනු | කොල්ලො | කෙල්ලො | යාලුවො | යාළුවො
  | අලි | බල්ලො | සතුන් | සත්තු | හරක් | අය | මගීන්
)"""
# Words that mark the following number as a code, which is verbalised digit by digit.
CODE_LEFT_CUE_PATTERN = r"""(?x:
    (?: අංකය | කේතය | මුරපදය | තැ\.[ ]?පෙ\.? | දු\.[ ]?අ\.? | (?: pin | otp | code ) [ ]එක )
    (?: [ ] (?: වන්නේ | නම් ) | : )? [ ]?
  | (?: පොලිසිය | ගිලන්[ ]රථ | ගිනි[ ]නිවන | සුවසැරිය ) (?: [ ]\S+ය )? (?: : | [ ]- )? [ ]
)"""
# Words that mark the preceding number as a telephone short code.
CODE_RIGHT_CUE_PATTERN = (
    r"(?: ?ට| වෙත| අංකය\S*)? (?:අමත|ඇමත|කතා කර|කෝල්|call|dial|SMS|කෙටි පණිවිඩ)"
    r"| (?:දුරකථන|ක්ෂණික|හදිසි) (?:ඇමතුම් )?අංක"
)
CURRENCY_BY_SYMBOL = {"රු": "rupee", "රුපියල්": "rupee", "/=": "rupee", "ඇ.ඩො": "usd"}
# Expanded only before a number, because some of them are also ordinary words.
UNIT_ABBREVIATIONS = {
    "කි.මී": "කිලෝමීටර්", "කි.මි": "කිලෝමීටර්", "සෙ.මී": "සෙන්ටිමීටර්", "සෙ.මි": "සෙන්ටිමීටර්", "මි.මී": "මිලිමීටර්",
    "මි.මි": "මිලිමීටර්", "මී": "මීටර්", "කි.ග්‍රෑ": "කිලෝග්‍රෑම්", "මි.ග්‍රෑ": "මිලිග්‍රෑම්", "ග්‍රෑ": "ග්‍රෑම්",
    "මි.ලී": "මිලිලීටර්", "ලී": "ලීටර්", "ගි.බ": "ගිගාබයිට්", "මෙ.බ": "මෙගාබයිට්", "මි": "මිනිත්තු", "පැ": "පැය",
    "තත්": "තත්පර", "අවු": "අවුරුදු", "සැ": "සැතපුම්", "පැ.කි.මී": "පැයට කිලෝමීටර්", "පැ.සැ": "පැයට සැතපුම්",
}  # fmt: skip
_DOTTED_ABBREVIATIONS = {
    "පෙ.ව": "පෙරවරු", "ප.ව": "පස්වරු", "ක්‍රි.ව": "ක්‍රිස්තු වර්ෂ", "ක්‍රි.පූ": "ක්‍රිස්තු පූර්ව", "ක්‍රි.පු": "ක්‍රිස්තු පූර්ව",
    "බු.ව": "බුද්ධ වර්ෂ", "අ.පො.ස": "අධ්‍යයන පොදු සහතික", "එ.ජ": "එක්සත් ජනපද", "එ.රා": "එක්සත් රාජධානි",
    "දු.අ": "දුරකථන අංකය", "ජා.හැ": "ජාතික හැඳුනුම්පත්", "ජා.හැ.අ": "ජාතික හැඳුනුම්පත් අංකය", "තැ.පෙ": "තැපැල් පෙට්ටිය",
    "ප්‍රා.ලේ": "ප්‍රාදේශීය ලේකම්", "ග්‍රා.නි": "ග්‍රාම නිලධාරී", "ම.වි": "මහා විද්‍යාලය", "ම.ම.වි": "මධ්‍ය මහා විද්‍යාලය",
    "පා.ම": "පාර්ලිමේන්තු මන්ත්‍රී", "සා.පෙළ": "සාමාන්‍ය පෙළ", "උ.පෙළ": "උසස් පෙළ",
}  # fmt: skip
ABBREVIATIONS = {
    spelling + dot: expansion
    for abbreviation, expansion in _DOTTED_ABBREVIATIONS.items()
    for spelling in (abbreviation, abbreviation.replace(".", ". "))
    for dot in ("", ".")
} | {
    "උදා.": "උදාහරණ ලෙස", "උදා:": "උදාහරණ ලෙස,", "නො.": "නොම්මර", "නො:": "නොම්මර", "සා/පෙළ": "සාමාන්‍ය පෙළ",
    "උ/පෙළ": "උසස් පෙළ", "සා/පෙ": "සාමාන්‍ය පෙළ", "උ/පෙ": "උසස් පෙළ", "සී/ස": "සීමාසහිත",
}  # fmt: skip
# English titles that are written before a Sinhala name, by the position of their Sinhala equivalent.
TITLES_BEFORE_NAME = {"Dr": "ඩොක්ටර්", "Prof": "මහාචාර්ය", "Rev": "පූජ්‍ය", "Hon": "ගරු"}
TITLES_AFTER_NAME = {"Mr": "මහතා", "Mrs": "මහත්මිය", "Ms": "මෙනවිය"}
# Names of the Latin letters, as used in initials.
LETTER_NAMES = """ඒ බී සී ඩී ඊ එෆ් ජී එච් අයි ජේ කේ එල් එම් එන් ඕ පී කිව් ආර් එස් ටී යූ වී ඩබ්ලිව් එක්ස් වයි ඉසෙඩ් බි සි
    ඩි ජි පි ටි යු""".split()
DAY_PERIODS = "පෙරවරු පස්වරු උදේ උදෑසන දවල් දහවල් සවස හවස රාත්‍රී රෑ අලුයම පාන්දර".split()
SYMBOL_NAMES = {
    "&": "සහ", "+": "ධන", "=": "සමානයි", "@": "{at}", "%": "ප්‍රතිශතය", "×": "වරක්", "÷": "බෙදීම", "<": "{less than}",
    ">": "{more than}", "≤": "උපරිම", "≥": "අවම", "±": "ධන හෝ ඍණ", "°": "අංශක", "~": "ආසන්න වශයෙන්",
    "≈": "ආසන්න වශයෙන්", "©": "ප්‍රකාශන හිමිකම", "²": "වර්ගය", "³": "ඝනය",
}  # fmt: skip
KEYPAD_SYMBOL_NAMES = {"*": "තරුව", "#": "හෑෂ්"}
BIBLE_BOOKS = frozenset(
    """උත්පත්ති නික්මයාම ගීතාවලිය හිතෝපදේශ යෙසායා මතෙව් මාක් ලූක් යොහන් ක්‍රියා රෝම කොරින්ති ගලාති එපීස
    හෙබ්‍රෙව් එළිදරව්""".split()
)
# These attach to the last word of a number, even when they are typed after a space.
CASE_SUFFIXES = "ක් ක කි කට කටත් කටම කින් කින්ම ක්ම ක්ද ක්වත් කුත් කදී කගේ කු ට ටත් ටම න් න්ම ත් යි ම".split()
