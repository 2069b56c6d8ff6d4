"""Example sentences for Speak, and word lists for Pronounce. Model-written, and not checked by a native speaker."""

EXAMPLE_SENTENCES = {
    "sw": [
        "Habari za asubuhi! Karibu Sikia.",
        "Watu 25 walifika saa 1:30 asubuhi.",
        "Nitumie KSh 1,250 kwa WhatsApp.",
        "Nitakucall kesho, sawa2?",
    ],
    "si": [
        "ආයුබෝවන්! ඔබට කොහොමද?",
        "මේ phone එකේ battery එක 5000 mAh.",
        "mata ada meeting ekak thiyenawa.",
        "Meeting එක 2025/03/21 පෙ.ව. 10:30ට.",
    ],
    "en": [
        "Good morning, and welcome.",
        "Dr. Perera arrives at 10:30 am.",
        "The ticket costs $12.50.",
        "Please record a new record.",
    ],
}
TEACHER_LIST_NAME = "Your teacher's words"
"""The name under which a list from a teacher's link precedes `WORD_LISTS`."""
WORD_LISTS = {
    "First words": "street water three teacher school orange thank very".split(),
    "Animals": "cat fish sheep bird horse rabbit elephant giraffe".split(),
    "Long words": "vegetable comfortable temperature electricity university responsibility".split(),
    "Everyday phrases": ["Good morning", "Thank you very much", "How are you?", "I am fine", "Please open the door"],
    "The strong syllable": "banana hotel table computer begin holiday tomorrow important".split(),
    # The contrasts /f p/, /v w/, /z s/, /ʃ s/ and /ɔ oʊ/, and initial clusters with /s/.
    "Hard for Sinhala speakers": "fan pan vet wet zoo shoe hall hole school station thin three".split(),
    # The contrast /l r/, vowel length, the vowels that Swahili merges into /a/, initial /h/, and final consonants.
    "Hard for Swahili speakers": "light right ship sheep cat cut bird full eat heat desk milk".split(),
    # Minimal pairs.
    "ship or sheep": "ship sheep sit seat fill feel chip cheap".split(),
    "light or right": "light right glass grass fly fry collect correct".split(),
    "think or sink": "think sink three tree thin tin path pass".split(),
    "vest or west": "vest west vine wine vet wet veil whale".split(),
    "fan or pan": "fan pan fast past coffee copy full pull".split(),
    "bad or bed": "bad bed man men sad said cap cup".split(),
    "sip or zip": "sip zip price prize bus buzz ice eyes".split(),
}
