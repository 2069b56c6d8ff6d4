"""CPU inference code that the Kokoro and VITS engines share."""
