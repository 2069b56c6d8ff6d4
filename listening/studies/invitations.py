"""A study's invitation links: one shared link, one preview link, and any number of personal links."""

import secrets

from sqlalchemy import Connection

from sikia.backends.errors import InputError
from sikia.db.database import Database
from sikia.db.records import LinkKind, StoredLink
from sikia.db.studies import insert_link, list_links
from sikia.listening.studies.model import PERSONAL_LABEL_PREFIX, Study, get_study_for_update

MAX_PERSONAL_LINK_COUNT = 5000
# Excludes "_" and "-", which chat apps parse as formatting or as the end of a URL.
CODE_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
CODE_LENGTH = 16


def create_link(connection: Connection, study_id: int, kind: LinkKind, label: str = "") -> None:
    """Store a link with a new random code."""
    code = "".join(secrets.choice(CODE_ALPHABET) for _ in range(CODE_LENGTH))
    insert_link(connection, study_id, StoredLink(code, kind, label))


def get_link_path(database: Database, study: Study, kind: LinkKind = LinkKind.SHARED) -> str:
    """Return the URL path of the study's shared or preview link, in the form "/l/CODE"."""
    with database.open_connection() as connection:
        return _format_link_path(list_links(connection, study.id, kind)[0])


def ensure_personal_links(
    database: Database, name: str, total_count: int, version: str | None = None
) -> dict[str, str]:
    """Add personal links until the study has at least `total_count`. Idempotent; 0 only lists the existing links.

    Returns:
        The URL path of every personal link, by its label ("invited-0001" and so on).
    """
    if total_count > MAX_PERSONAL_LINK_COUNT:
        raise InputError(f"A study can have up to {MAX_PERSONAL_LINK_COUNT:,} personal links, got {total_count:,}.")
    with database.begin_transaction() as connection:
        study = get_study_for_update(connection, name, version)
        existing_count = len(list_links(connection, study.id, LinkKind.PERSONAL))
        for serial_number in range(existing_count + 1, total_count + 1):
            create_link(connection, study.id, LinkKind.PERSONAL, f"{PERSONAL_LABEL_PREFIX}{serial_number:04}")
        return {link.label: _format_link_path(link) for link in list_links(connection, study.id, LinkKind.PERSONAL)}


def _format_link_path(link: StoredLink) -> str:
    return f"/l/{link.code}"
