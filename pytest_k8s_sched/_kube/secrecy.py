"""Keeping credentials, and the values in a pod's environment, out of what is shown."""

import re


class Secret(str):
    """A credential, as text whose repr hides it."""

    def __repr__(self) -> str:  # pytest prints the arguments and locals of failing frames
        return "'<credential>'"


_QUOTED = r'(?P<quote>\\*").*?(?:(?<!\\)(?P=quote)|$)'  # however often it was escaped
# A diff may show too little to tell a variable's value from a toleration's, so both go.
_VALUES = re.compile(
    r"""(
        "[Vv]alue\\*":\ ?                                   # JSON
      | (?:\b|(?<=\\t))Value:\ *                            # a Go struct, or a diff of two
      | \benv\[\d+\]\.value:\ Invalid\ value:[ ]
    )(?:"""
    + _QUOTED
    + r"""
      | `[^`]*`
      | strings\.Join\(\{(?s:.*?)(?:\},\ \\*"[\\n]*"\)|\Z)  # a diff within a long value
      | \((?s:.*?)(?:\"\"\"\s*\)|\Z)                        # or within one of many lines
    )
    | (\ value:)(?!\ )(?s:.*?)(?=\]\ map\[name:|\]\]|\Z)    # a Go map
    """,
    re.VERBOSE | re.MULTILINE,
)


def without_environment(message: str) -> str:
    """The message without the values of environment variables.

    The API server quotes whole pod specs when it refuses a change to one.
    """
    return _VALUES.sub(lambda found: f"{found[1] or found[3]}<hidden>", message)
