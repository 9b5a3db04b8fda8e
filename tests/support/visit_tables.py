"""Synthetic tables of ratings."""

CLEAN = """participant,date,hamd,ymrs,rater,note
P001,2026-02-03,5,1,AB,Rested
P002,2026-02-17,3,21,AB,"Loud, quick"
007,2026-03-04,0,,CD,
"""
VISITS = [("P001", "2026-02-03", 5, 1), ("P002", "2026-02-17", 3, 21), ("007", "2026-03-04", 0, None)]


def build_redcap_export(*rows):
    """Each row is a record, a form, a date, its items and its status."""
    columns = {"hamd": 17, "ymrs": 11}
    header = [
        f"{form}_{part}" for form, count in columns.items() for part in ("date", *range(1, count + 1), "complete")
    ]
    lines = [",".join(["record_id", "redcap_repeat_instrument", "redcap_repeat_instance", *header]), "1" + "," * 34]
    for record, form, *cells in rows:
        form_cells = [cells[0], *cells[1], cells[2]]
        sparse = [
            cell for name, count in columns.items() for cell in (form_cells if name == form else [""] * (count + 2))
        ]
        lines.append(",".join([record, form, "1", *sparse]))
    return "\ufeff" + "\n".join(lines)
