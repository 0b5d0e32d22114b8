"""The list of audits, and the one place where their findings are acted on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bakeoff.data.columns.missing_codes import SUSPECTED, suspected
from bakeoff.errors import InputError, nearest
from bakeoff.notes import Note
from bakeoff.plan.audits.advice import scarcity_notes
from bakeoff.plan.audits.draft import Draft, Finding, Remedy, Stop, overruled_by, overruled_note
from bakeoff.plan.audits.drift import find_drift
from bakeoff.plan.audits.formulas import find_formula
from bakeoff.plan.audits.holdout_file import find_overlap, holdout_file_notes
from bakeoff.plan.audits.leaks import find_leaks
from bakeoff.plan.audits.oversampling import find_oversampling
from bakeoff.plan.audits.repeats import find_copies, find_entity
from bakeoff.plan.sources import without_guessed_codes


def find_missing_codes(draft: Draft) -> list[Finding]:
    """Find codes such as -9999 in the target and the features. Like a column's type, they are judged on every row."""
    table, options, found = draft.table, draft.options, []
    # Whether a number is real is the user's to know, so --keep leaves no doubt about it.
    spared = (*options.keep, *options.drop, *options.group, *options.also_group, options.time)
    for name, kind in table.kinds.items():
        if kind == "number" and name not in spared and (codes := suspected(name, table.frame[name].to_numpy())):
            done = f"In {name!r}, {' or '.join(codes.clear)} is read as blank;"
            remedy = Remedy(partial(_read_as_blank, name, codes.clear), done, "reads it as a number")
            found.append(Finding(SUSPECTED, codes.evidence, codes.advice, remedy if codes.clear else None, (name,)))
    return found


def _read_as_blank(name: str, codes: Sequence[str], draft: Draft) -> Draft:
    table, more = draft.sources.table.guessing_blank(name, codes), draft.sources.holdout_table
    more = more.guessing_blank(name, codes) if more is not None and name in more.kinds else more
    missing = (*draft.options.missing, *(f"{name}={code}" for code in codes))
    options = draft.options.model_copy(update={"missing": missing})
    return replace(draft, sources=replace(draft.sources, table=table, holdout_table=more), options=options)


# Those that move the holdout come first, so that the others read only the final development rows.
AUDITS: list[Callable[[Draft], Sequence[Finding | Note]]] = [
    find_missing_codes,
    find_entity,
    find_copies,
    find_overlap,
    find_oversampling,
    find_leaks,
    find_formula,
    find_drift,
    holdout_file_notes,
    scarcity_notes,
]
# What --ignore takes.
CODES = (
    *(SUSPECTED, "repeated_entity", "duplicates", "oversampled", "drifting_target"),
    *("leak", "leak_by_missing", "leak_by_value", "leak_by_pair", "leak_by_sum"),
    *("holdout_shares_rows", "holdout_shares_groups", "holdout_shares_times"),
    *("incumbent_trained_on", "incumbent_reversed"),
)


@dataclass
class Audited:
    """A draft with every remedy applied."""

    draft: Draft
    # What was changed, and what else the audits have to say.
    changes: list[Note] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # The columns that an audit made a guess about.
    suspects: set[str] = field(default_factory=set)

    def refusal(self, error: InputError) -> InputError:
        """Add the changes to a refusal, since one of them may be its cause."""
        return InputError("\n".join([*(note.message for note in self.changes), str(error)]))


def audit(draft: Draft) -> Audited:
    """Run each audit, and apply its remedies, until it finds nothing more to act on."""
    for code in draft.options.ignore:
        if code not in CODES:
            raise InputError(f"--ignore names {code!r}, which is no audit that acts.", nearest(code, CODES))
    # A stored run is guessed about afresh, so that its guesses can be overruled like those of a new one.
    (table, options), more = without_guessed_codes(draft.sources.table, draft.options), draft.sources.holdout_table
    sources = replace(draft.sources, table=table, holdout_table=None if more is None else more.as_written())
    audited = Audited(replace(draft, sources=sources, options=options))
    try:
        for check in AUDITS:
            while _acted_on(check(audited.draft), audited):
                pass
    except InputError as error:
        raise audited.refusal(error) from None
    return audited


def _acted_on(found: Sequence[Finding | Note], audited: Audited) -> bool:
    """Apply the remedies that the user did not overrule. If there are none, keep what the audit said."""
    before, options = audited.draft, audited.draft.options
    notes = [one for one in found if isinstance(one, Note)]
    for finding in (one for one in found if isinstance(one, Finding)):
        audited.suspects.update(finding.columns)
        if finding.remedy is None:
            notes.append(finding.warning)
        elif by := overruled_by(finding.code, options, finding.columns):
            notes += [finding.warning, overruled_note(finding.code, by, finding.columns)]
        elif isinstance(finding.remedy, Stop):
            regardless = f"To run regardless, give {finding.other_reading(options)} or --as-is."
            raise InputError(finding.evidence, f"{finding.advice} {regardless}")
        else:
            audited.draft = finding.remedy.apply(audited.draft)
            # The change comes first, since a crowded screen keeps only a warning's first sentence.
            change = f"{finding.remedy.done} {finding.other_reading(options)} {finding.remedy.otherwise}."
            audited.changes.append(Note.warning(finding.code, f"{change} {finding.evidence}"))
    if audited.draft is before:
        audited.notes += notes
    return audited.draft is not before
