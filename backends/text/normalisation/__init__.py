"""Language-independent text normalisation: patterns, semiotic classes and rules."""
