"""`hardy predict`, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path

from hardy import tables
from hardy._errors import InputError
from hardy._files import check_outputs, replacing
from hardy._findings import Finding
from hardy._progress import announce
from hardy._words import count
from hardy.jobs.images import predict_images
from hardy.store import load


def predict(model_path: Path, path: Path, output: Path, options: tables.ReadOptions) -> list[str]:
    """Write one prediction for each row, in order. Return what the user should be told."""
    check_outputs([output], [model_path, path])
    tables.check_format(output)
    model = load(model_path)
    if hasattr(model, "side_"):
        return predict_images(model, path, output)
    if not hasattr(model, "schema_"):
        raise InputError(f"{model_path} holds a {type(model).__name__}; use hardy.load for that.")
    schema = model.schema_
    notes: list[Finding] = []
    unused = tables.Unused()
    rows = 0

    def predictions() -> Iterator[tables.Columns]:
        nonlocal rows
        known, identifiers = schema.spelling, None
        for batch in tables.read_batches(path, options, notes):
            inputs = schema.select(batch.columns)
            known = options.spelling.completed_from(inputs.values()) | known
            identifiers = schema.identify(batch.columns) if identifiers is None else identifiers
            predicted = model.predict_columns(schema.encode(inputs, known, unused))
            carried = {name: batch.columns[name] for name in identifiers}
            yield tables.renamed_beside(predicted, carried) | predicted
            rows += len(batch)
            announce(f"Predicted {count(rows, 'row')}")

    with replacing(output) as (draft,):
        tables.write_table(predictions(), draft, output.suffix)
    told = [note.message for note in notes if note.rows] + unused.messages()
    return [*told, f"Wrote {count(rows, 'prediction')} to {output}"]
