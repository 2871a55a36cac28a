"""Reports: one model of sections, tables and notes, and a small renderer for each format."""


def as_text(subject: object, width: int) -> str:
    from efakit.report import outline, text

    return text.render(outline.outline(subject), max(width, 40))
