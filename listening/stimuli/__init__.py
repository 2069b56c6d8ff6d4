"""Discovery, validation and preprocessing of the audio that listeners hear."""
