"""Masking credentials in text that a user's test or program wrote."""

import re

from .._kube.secrecy import without_environment
from .._objects import TOKEN_PREFIX

_CREDENTIALS = re.compile(
    r"(?i:bearer) [\w.~+/=-]{12,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    rf"|{TOKEN_PREFIX}[\w-]+"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*"
    r"|(?<=token)[\"']?: [\"']?[\w.~+/=-]{12,}|(?<=client-key-data)[\"']?: [\"']?[\w+/=]+"
)


def redacted(text: str) -> str:
    """A test's own message may quote a kubeconfig or a header."""
    return _CREDENTIALS.sub("<credential>", without_environment(text))
