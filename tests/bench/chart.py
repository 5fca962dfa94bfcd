"""The times as one SVG: for each workload, a bar for each tool, as a share of the slowest."""

from xml.sax.saxutils import escape

from bench.tools import DBT1, DBT2, FLOWSTONE

COLOURS = {FLOWSTONE.name: "#0b7a75", DBT2.name: "#e0a458", DBT1.name: "#b0b6bd"}
WIDTH, LEFT, LONGEST, LINE = 720, 120, 520, 18


def draw(results):
    parts, y = [], 8
    for workload, samples in results.items():
        times = {name: samples[name].seconds for name in COLOURS if name in samples}
        if len(times) < 2:
            continue
        y += LINE + 6
        parts.append(
            f'<text x="12" y="{y}" font-weight="600">{escape(workload.title.format(size=workload.size))}</text>'
        )
        for name, seconds in times.items():
            y += LINE
            length = max(seconds / max(times.values()) * LONGEST, 1)
            parts += [
                f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{name}</text>',
                f'<rect x="{LEFT}" y="{y - 11}" width="{length:.1f}" height="13" fill="{COLOURS[name]}"/>',
                f'<text x="{LEFT + length + 6:.1f}" y="{y}">{seconds:.3g} s</text>',
            ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 16}" font-family="sans-serif" '
            'font-size="13" fill="#1f2328">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
