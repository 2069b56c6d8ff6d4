"""Request and response models of the listener routes."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field, StrictInt, StringConstraints

from sikia.db.records import (
    RejectionReason,
)
from sikia.listening.participation.blinding import BlindTrial
from sikia.listening.studies.questions import LONGEST_TRANSCRIPT

ShortText = Annotated[str, StringConstraints(max_length=200, strip_whitespace=True, pattern=r"^[^\x00]*$")]
LongText = Annotated[
    str, StringConstraints(max_length=LONGEST_TRANSCRIPT, strip_whitespace=True, pattern=r"^[^\x00]*$")
]


class JoinRequest(BaseModel):
    token: str = Field(pattern=r"^[0-9a-f]{32}$")
    """Made by the browser, so that a request that is sent twice makes one listener."""
    language: ShortText = ""
    about: dict[str, ShortText] = {}
    external_id: ShortText = ""


class AnswerRequest(BaseModel):
    responses: dict[str, StrictInt | LongText | list[StrictInt]] = {}
    unplayable: bool = False
    comment: LongText = ""
    plays: int = Field(0, ge=0, le=10**6)
    seconds: float = Field(0, ge=0, allow_inf_nan=False)


@dataclass(frozen=True)
class Completion:
    """How a listener's test ended. A crowd platform wants the code or the redirect from one who has finished."""

    code: str = ""
    redirect: str = ""
    refusal: RejectionReason | None = None


@dataclass(frozen=True)
class ListenerSession:
    token: str
    name: str
    language: str
    answered: int
    trials: list[BlindTrial]
    completion: Completion | None
