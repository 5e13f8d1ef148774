"""Which of a source's class names mean a handgun. Where that is in doubt, the user is asked."""

import difflib
import functools
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from gunspot.base.errors import UsageError
from gunspot.media.classes import matching_folders, recognise_positive

ClassFolder = Literal["handgun", "no_handgun"]
Verdict = ClassFolder | Literal["ignored"]
Meaning = Literal["handgun", "weapon", "negative", "doubtful", "other"]

_NEGATED = re.compile(r"(?:no|non|not|without)[\W_]*(.*)", re.IGNORECASE)
_NEGATIVE_WORDS = {"no", "none", "false", "neg", "negative", "negatives", "background", "unarmed"}
_NEGATIVE_WORDS |= {"other", "others", "backgrounds"}
# Makes, other languages, and piles that nobody has sorted yet.
_DOUBTFUL = re.compile(
    r"glock|beretta|ruger|sauer|walther|makarov|luger|magnum|1911|9 ?mm|sidearm|semi.?auto|pistol"
    r"|revolver|waffe|\b(colt|sig|arm[ae]s?|silah)\b|пистолет|枪|銃"
    r"|un(label|known|sorted|sure|clear|certain)|\b(maybe|to ?do|to ?sort|new folder)\b"
)
_HANDGUN_SPELLINGS = ("handgun", "pistol", "revolver", "firearm", "weapon")
_ARMED = ("handgun", "weapon")
_NAMES_IN_MESSAGES = 12


@functools.cache
def meaning(name: str) -> Meaning:
    """What a name says when it stands alone."""
    beside_handgun = recognise_positive({name, "handgun"})
    if name in beside_handgun:
        return "handgun"
    negated = _NEGATED.fullmatch(name)
    if name.lower() in _NEGATIVE_WORDS or (negated and meaning(negated[1]) in _ARMED):
        return "negative"
    if not beside_handgun:  # A name that would compete with "handgun", such as "gun" or "yes".
        competes_as_weapon = name in recognise_positive({name, "gun"})
        return "weapon" if competes_as_weapon else "doubtful"
    text = name.casefold().replace("_", " ")
    # "Toy pistol" is settled: were it not, it would have competed with "handgun".
    if re.search(r"\b(pistol|revolver)s?\b", text):
        return "other"
    misspelt = difflib.get_close_matches(text, _HANDGUN_SPELLINGS, 1, cutoff=0.8)
    return "doubtful" if misspelt or _DOUBTFUL.search(text) else "other"


@dataclass(frozen=True)
class Rules:
    """What the user said about class names."""

    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fallback: ClassFolder | None = None
    """The class of a source that names none."""

    def __post_init__(self) -> None:
        for first, second in ((0, 1), (0, 2), (1, 2)):
            lists = (self.positive, self.negative, self.ignore)
            if twice := matching_folders(lists[first], lists[second]):
                raise UsageError(
                    f"{min(twice)!r} is given to more than one of --positive, --negative, --ignore."
                )

    def said(self, name: str) -> Verdict | None:
        for names, verdict in self.by_verdict():
            if names and matching_folders([name], names):
                return verdict
        return None

    def by_verdict(self) -> list[tuple[tuple[str, ...], Verdict]]:
        return [(self.positive, "handgun"), (self.negative, "no_handgun"), (self.ignore, "ignored")]

    def tells_class(self, name: str) -> bool:
        return bool(self.said(name)) or meaning(name) in (*_ARMED, "negative")

    def handgun_names(self, names: Collection[str], names_things: bool) -> set[str]:
        """Those of `names` that the user or the names themselves call handguns."""
        open_names = {name for name in names if not self.said(name)}
        found = {name for name in names if self.said(name) == "handgun"}
        if not found:
            # "1" beside "0" is a yes for a whole photo, but for a box it is just a class number.
            words = {name for name in names if not (names_things and name.isdecimal())}
            found = open_names & recognise_positive(words)
        return found | {name for name in open_names if meaning(name) == "handgun"}

    def decide(
        self,
        used: Collection[str],
        declared: Collection[str],
        origin: str,
        *,
        names_things: bool,
        suspect: Collection[str] = (),
    ) -> dict[str, Verdict]:
        """A verdict for each name in `used`, or a `UsageError` that says how to settle them.

        An unknown name counts as "no handgun" only beside one that means a handgun, and not even
        then if it is `suspect`.
        """
        everything = {*used, *declared}
        handguns = self.handgun_names(everything, names_things)
        numbers_settled = any(name.lstrip("-").isdecimal() for name in handguns)
        verdicts: dict[str, Verdict] = {}
        unclear = []
        for name in sorted(used):
            is_other_class = self.fallback == "no_handgun" or (
                handguns and name not in suspect and (numbers_settled or not name.isdecimal())
            )
            if verdict := self.said(name):
                verdicts[name] = verdict
            elif name in handguns:
                verdicts[name] = "handgun"
            elif meaning(name) == "negative" or (meaning(name) == "other" and is_other_class):
                verdicts[name] = "no_handgun"
            else:
                unclear.append(name)
        if unclear:
            raise UsageError(_question(origin, unclear, bool(handguns)))
        return verdicts


def _question(origin: str, unclear: list[str], some_handguns: bool) -> str:
    listing = ", ".join(map(repr, unclear[:_NAMES_IN_MESSAGES]))
    if len(unclear) > _NAMES_IN_MESSAGES:
        listing += f" and {len(unclear) - _NAMES_IN_MESSAGES} more"
    example = shlex.quote(unclear[0])
    advice = f"Say so with --positive {example}, --negative {example} or --ignore {example}"
    advice += " (repeat them for several)." if len(unclear) > 1 else "."
    if not some_handguns:
        advice += " If the source has no handguns at all, give --as no_handgun."
    verb = "mean" if len(unclear) > 1 else "means"
    return f"{origin}: it is unclear whether {listing} {verb} a handgun. {advice}"
