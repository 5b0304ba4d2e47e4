"""Keeps a sweep's values apart in a report. Any game's findings are made once for each value, and then joined."""

from collections.abc import Sequence

from tiltyard.analysis.findings import Finding, Row
from tiltyard.analysis.grouping import group_by
from tiltyard.core.season import swept_word
from tiltyard.results.pooling import NOT_SWEPT, Sweep


def joined(by_sweep: Sequence[tuple[Sweep, Sequence[Finding]]]) -> list[Finding]:
    """One finding for each id, with a key added for each thing that was swept."""
    keys = sorted({key for sweep, _ in by_sweep for key in sweep})
    labelled = [
        (tuple(swept_word(sweep[key]) if key in sweep else NOT_SWEPT for key in keys), finding)
        for sweep, findings in by_sweep
        for finding in findings
    ]
    return [_joined(keys, own) for own in group_by(labelled, lambda each: (each[1].id, each[1].keys)).values()]


def _joined(keys: Sequence[str], parts: Sequence[tuple[tuple[str, ...], Finding]]) -> Finding:
    first = parts[0][1]
    if not keys:
        return first
    columns = list(dict.fromkeys(column for _, finding in parts for column in finding.columns))
    curve = iter(sorted((column for column in columns if column.x is not None), key=lambda column: column.x or 0))
    columns = [column if column.x is None else next(curve) for column in columns]
    rows = [
        Row(
            labels=(*row.labels, *values),
            cells=tuple(map(dict(zip(finding.columns, row.cells, strict=True)).get, columns)),
        )
        for values, finding in parts
        for row in finding.rows
    ]
    # An entrant's rows stand together, so that the effect of the sweep can be read down a column.
    together = group_by(rows, lambda row: row.labels[: len(first.keys)]).values()
    sentences = (each for _, finding in parts for each in finding.note.removesuffix(".").split(". ") if each)
    return first.model_copy(
        update={
            "keys": (*first.keys, *keys),
            "columns": tuple(columns),
            "rows": tuple(row for own in together for row in own),
            "note": " ".join(f"{each}." for each in dict.fromkeys(sentences)),
        }
    )
