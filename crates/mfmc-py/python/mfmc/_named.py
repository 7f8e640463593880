"""The files that a function may read, going by the text in its code and its data."""

import os
import re

# Longer text is no path on any usual system.
LONGEST_PATH = 4096

# The most pieces of text that one path is joined from, as in `HERE / "data" / "mesh.txt"`.
MOST_PIECES = 3

# The most joined paths that are tried for each further piece, which takes about a second.
MOST_PATHS = 200_000


def named_files(texts: set[str], sources: set[str]) -> set[str]:
    """The files that a text or a word in it names, alone or in a folder that another names.

    The folders of the `sources` count as named. A word may be a script in a command line.
    """
    pieces = {text for text in texts if len(text) < LONGEST_PATH}
    pieces |= {word for text in pieces for word in re.findall(r"""[^\s'"<>|;=]+""", text)}
    # A piece of a formatted string has the separator too, as in f"{folder}/mesh.txt".
    tails = sorted({piece.strip(os.sep) for piece in pieces} - {"", os.curdir})
    paths = pieces | {os.path.dirname(os.path.abspath(source)) for source in sources}
    files = set(filter(os.path.isfile, paths))
    for _ in range(MOST_PIECES - 1):
        folders = sorted(it for it in paths if it.strip(os.sep) and os.path.isdir(it))
        folders = folders[: MOST_PATHS // max(1, len(tails))]
        paths = {os.path.join(folder, tail) for folder in folders for tail in tails}
        files.update(filter(os.path.isfile, paths))
    return files
