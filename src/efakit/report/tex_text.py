"""Plain text as TeX source that prints it and can run no command."""

import re
import unicodedata

from efakit.report.model import printable

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SIGNS = "leq geq neq approx infty partial ast ast leftarrow rightarrow leftrightarrow"
_MATH = {
    letter: rf"$\{name}$"
    for letters, names in (("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK), ("≤≥≠≈∞∂∗⁎←→↔", _SIGNS))
    for letter, name in zip(letters, names.split(), strict=True)
}
_SOURCE = {
    **_MATH,
    **{letter: "\\" + letter for letter in "#$%&_{}"},
    # Braces keep a preceding \\ or \item from taking these as its options.
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    "−": r"\textminus{}",
    "′": "$'$",
    "‖": r"$\|$",
}
_PDFLATEX_SETS = re.compile("(?![ĦħĸĿŀŉŦŧ])[ -žȘ-ț–—‘’‚“”„†‡•…‰‹›€™]")
_CJK = re.compile("[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
# Three Greek letters in a row are a word, not symbols.
_PIECE = re.compile("[\u0370-\u03ff]{3,}|.")
_LONGEST_UNBROKEN = 14


def escaped(text: str) -> str:
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", printable(text)))
    source = " ".join(map(_word, re.split(r"\s", text)))
    # Fonts would join -- into a dash and ,, into a quotation mark.
    return re.sub(r"([-,])(?=\1)", r"\1\\kern0pt{}", source)


def beyond_pdflatex(source: str) -> str:
    """The characters of escaped text that need a Unicode engine."""
    return "".join(sorted(c for c in set(source) - {"\n"} if not _PDFLATEX_SETS.match(c)))


def is_cjk(letter: str) -> bool:
    return bool(_CJK.match(letter))


def _word(word: str) -> str:
    pieces = [_piece(piece) for piece in _PIECE.findall(word)]
    if len(pieces) <= _LONGEST_UNBROKEN or (word.isalpha() and len(pieces) < 30):
        return "".join(pieces)
    # TeX hyphenates no path or variable name, which would run out of its column.
    return r"\allowbreak{}".join(
        "".join(pieces[start : start + _LONGEST_UNBROKEN])
        for start in range(0, len(pieces), _LONGEST_UNBROKEN)
    )


def _piece(piece: str) -> str:
    if len(piece) > 1 or piece in _SOURCE:
        return _SOURCE.get(piece, piece)
    kind, _, code = unicodedata.decomposition(piece).partition(" ")
    if kind in ("<super>", "<sub>") and " " not in code:
        command = "textsuperscript" if kind == "<super>" else "textsubscript"
        return rf"\{command}{{{_piece(chr(int(code, 16)))}}}"
    return piece
