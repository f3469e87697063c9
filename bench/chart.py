"""The peers' times as an SVG bar chart."""

TITLES = {"rerun": "Rerun, nothing to do", "build": "Build", "remove": "Remove"}
LABELS = {"role": "cluster role", "module": "cluster_network", "floor": "one-call playbook"}
WIDTH, LEFT, ROW = 720, 150, 22


def draw(results: dict) -> str:
    longest = max(run["seconds"] for tools in results.values() for run in tools.values())
    parts, y = [], 10
    for phase, title in TITLES.items():
        y += ROW
        parts.append(f'<text x="10" y="{y}" font-weight="bold">{title}</text>')
        for name, run in sorted(results[phase].items(), key=lambda item: item[1]["seconds"]):
            y += ROW
            length = (WIDTH - LEFT - 70) * run["seconds"] / longest
            colour = "#24618f" if name in ("role", "module") else "#a8adb3"
            parts += [
                f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{LABELS.get(name, name)}</text>',
                f'<rect x="{LEFT}" y="{y - 13}" width="{length:.1f}" height="16" fill="{colour}"/>',
                f'<text x="{LEFT + length + 6:.1f}" y="{y}">{run["seconds"]:.1f} s</text>',
            ]
        y += 8
    parts.append(
        f'<text x="10" y="{y + ROW}" fill="#555">Whole processes on an emulated cloud. Shorter is better.</text>'
    )
    size = f'width="{WIDTH}" height="{y + ROW + 14}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *parts, "</svg>", ""])
