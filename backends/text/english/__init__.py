"""English normalisation and G2P, for English text and for code-switched words in Swahili and Sinhala text."""
