"""Says which episodes a table describes, and how its conditions are compared."""

from misstep.analysis.pairing import comparable_groups, same_worlds
from misstep.analysis.table import Table


def pairing_note(table: Table, by: str = "condition") -> str:
    """For the caption of a table of the rows that `pairing.described` gives."""
    unit = table.unit
    if same_worlds(table, by):
        return f"All rows are on the same {unit}s." if len(table.levels(by)) > 1 else ""
    own = f"Each row is on all of its own {unit}s."
    if len(comparable_groups(table, by)) == len(table.levels(by)):
        return f"{own} They have nothing in common, so they are not compared."
    if table.holds_logs or table.holds_probes:
        return f"{own} Two are compared on the {unit}s that they share."
    return (
        f"{own} Two are compared on the {unit}s that they share or, where those are few and the result says so, "
        "unpaired within the settings that both played."
    )
