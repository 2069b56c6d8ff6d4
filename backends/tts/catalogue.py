"""Native Swahili and Sinhala voices that can be installed by name. The licences are from third-party notes."""

from dataclasses import dataclass

from sikia.backends.tts.orpheus.engine import SWAHILI_DESCRIPTION, SWAHILI_LICENCE

# A larger voice is downloaded only after the user has confirmed it.
MAX_AUTO_DOWNLOAD_MB = 1000


@dataclass(frozen=True)
class CatalogueEntry:
    """A downloadable voice. The field names are serialised by `sikia voices catalogue --json`."""

    source: str
    licence: str
    about: str
    lang: str
    megabytes: int

    @property
    def is_auto_downloadable(self) -> bool:
        return self.megabytes <= MAX_AUTO_DOWNLOAD_MB


CATALOGUE = {
    "piper-swahili": CatalogueEntry(
        source="rhasspy/piper-voices/sw/sw_CD/lanfrica/medium/sw_CD-lanfrica-medium.onnx",
        licence="non-profit, educational and public-benefit use",
        about="Piper, sw_CD-lanfrica-medium: a native speaker of Congo Swahili.",
        lang="sw",
        megabytes=63,
    ),
    "piper-sinhala": CatalogueEntry(
        source="unicef/piper-si_LK-ashoka-medium/si_LK-ashoka-medium.onnx",
        licence="MIT",
        about="Piper, si_LK-ashoka-medium, by UNICEF: a native speaker of Sinhala.",
        lang="si",
        megabytes=64,
    ),
    "orpheus-swahili": CatalogueEntry(
        source="danielgloo/swahili-drc",
        licence=SWAHILI_LICENCE,
        about=SWAHILI_DESCRIPTION,
        lang="sw",
        megabytes=6600,
    ),
    "mms-swahili": CatalogueEntry(
        source="facebook/mms-tts-swh",
        licence="CC BY-NC 4.0",
        about="MMS, by Meta: a native speaker of Swahili.",
        lang="sw",
        megabytes=145,
    ),
}
