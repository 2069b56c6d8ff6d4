"""Written symbols of units, currencies and scales, mapped to ids. Each language names the ids in its `data.py`."""

UNIT_BY_SYMBOL = {
    "%": "percent", "km": "kilometre", "Km": "kilometre", "KM": "kilometre", "k.m": "kilometre", "m": "metre",
    "cm": "centimetre", "mm": "millimetre", "nm": "nanometre", "ft": "foot", "mi": "mile", "yd": "yard",
    "ha": "hectare", "kg": "kilogram", "Kg": "kilogram", "KG": "kilogram", "g": "gram", "mg": "milligram",
    "lb": "pound", "lbs": "pound", "l": "litre", "L": "litre", "ml": "millilitre", "mL": "millilitre",
    "km/h": "kilometre per hour", "kmph": "kilometre per hour", "kph": "kilometre per hour", "mph": "mile per hour",
    "°C": "celsius", "° C": "celsius", "°F": "fahrenheit", "° F": "fahrenheit", "°": "degree",
    "ms": "millisecond", "sec": "second", "min": "minute", "mins": "minute", "hr": "hour", "hrs": "hour",
    "kB": "kilobyte", "KB": "kilobyte", "kb": "kilobyte", "MB": "megabyte", "mb": "megabyte", "GB": "gigabyte",
    "gb": "gigabyte", "TB": "terabyte", "Mbps": "megabit per second", "MP": "megapixel", "px": "pixel",
    "Hz": "hertz", "kHz": "kilohertz", "MHz": "megahertz", "GHz": "gigahertz", "W": "watt", "kW": "kilowatt",
    "MW": "megawatt", "kWh": "kilowatt hour", "V": "volt", "kV": "kilovolt", "mA": "milliampere",
    "mAh": "milliampere hour", "mah": "milliampere hour", "MAH": "milliampere hour", "dB": "decibel",
    "sm": "centimetre", "gm": "gram", "mcg": "microgram", "μg": "microgram", "dL": "decilitre", "dl": "decilitre",
    "mmol": "millimole", "mmHg": "millimetre of mercury", "kcal": "kilocalorie",
}  # fmt: skip
# Denominator units, which follow a slash, as in mg/kg/day.
PER_UNIT_BY_SYMBOL = UNIT_BY_SYMBOL | {
    "s": "second", "h": "hour", "hour": "hour", "d": "day", "day": "day", "wk": "week", "week": "week", "mo": "month",
    "month": "month", "yr": "year", "year": "year",
}  # fmt: skip
POWER_BY_SYMBOL = {"²": "square", "^2": "square", "2": "square", "³": "cubic", "^3": "cubic", "3": "cubic"}
CURRENCY_BY_SYMBOL = {
    "$": "usd", "US$": "usd", "USD": "usd", "A$": "aud", "AUD": "aud", "€": "eur", "EUR": "eur", "£": "gbp",
    "GBP": "gbp", "¥": "jpy", "JPY": "jpy", "₹": "rupee", "INR": "rupee", "Rs": "rupee", "RS": "rupee",
    "LKR": "rupee", "KSh": "shilling", "Ksh": "shilling", "KSH": "shilling", "Kshs": "shilling", "ksh": "shilling",
    "KES": "shilling", "TSh": "shilling", "Tsh": "shilling", "TSH": "shilling", "Tshs": "shilling", "tsh": "shilling",
    "TZS": "shilling", "USh": "shilling", "UGX": "shilling", "Sh": "shilling", "Shs": "shilling", "sh": "shilling",
    "FC": "franc", "CDF": "franc", "RWF": "franc", "FRw": "franc", "BIF": "franc", "Ushs": "shilling",
    "KShs": "shilling", "TShs": "shilling", "SH": "shilling", "rs": "rupee", "₦": "naira", "NGN": "naira",
    "₵": "cedi", "GH₵": "cedi", "ZAR": "rand", "AED": "dirham",
}  # fmt: skip
# These apply only to an amount of money: without a currency, "5m" is five metres.
SCALE_BY_SYMBOL = {
    "k": "thousand", "K": "thousand", "m": "million", "M": "million", "mn": "million", "million": "million",
    "b": "billion", "B": "billion", "bn": "billion", "billion": "billion", "trillion": "trillion",
}  # fmt: skip
