"""A lecturer's own lesson, with the kinds of cell and output that the course's lessons lack."""

import base64
import io
import json

from matplotlib.figure import Figure

MARKUP = '<img src=x onerror="alert(1)"> & <b>bold</b>'
ELSEWHERE = "http://127.0.0.1:9"  # another origin. A test that wants a server there replaces it.
SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="120" height="40">'
    '<text x="5" y="25">start → end</text></svg>'
)
COURSE = """
version = 1
title = {title}

[[parts]]
title = {title}
note = {title}
lessons = {lessons}

[lessons.refunds]
title = {title}
summary = {title}
notebook = "refunds.ipynb"
exercise = false
files = ["rules.csv"]

[lessons.unrun]
title = "Never run"
notebook = "unrun.ipynb"
exercise = false
"""


def markdown(text, **more):
    return {"cell_type": "markdown", "metadata": {}, "source": text, **more}


def code(source, *outputs, **metadata):
    cell = {"cell_type": "code", "execution_count": None, "metadata": metadata, "source": source}
    return cell | {"outputs": list(outputs)}


def shown(data, **metadata):
    return {"output_type": "display_data", "data": data, "metadata": metadata}


def stream(text, name="stdout"):
    return {"output_type": "stream", "name": name, "text": text}


def notebook(*cells):
    content = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(content, indent=1).encode()


def plot():
    figure, png = Figure(figsize=(6, 2)), io.BytesIO()
    figure.subplots().plot([1, 3, 2])
    figure.savefig(png, format="png", transparent=True)
    return base64.b64encode(png.getvalue()).decode()


def lesson(elsewhere):
    png, row = plot(), "".join(f"<td>{number * 1111}</td>" for number in range(30))
    headings = "".join(f"<th>day_{number}</th>" for number in range(30))
    traceback = ["\x1b[0;31mKeyError\x1b[0m  Traceback", f"\x1b[38;5;28mKeyError\x1b[39m: {MARKUP}"]
    error = {"output_type": "error", "ename": "KeyError", "evalue": "", "traceback": traceback}
    widget = {"application/vnd.jupyter.widget-view+json": {}, "text/plain": "IntSlider(value=0)"}
    return notebook(
        markdown("# Refunds for `<b>` and $n$\n\nSee [the rules](rules.csv), or [the end](#Café)."),
        markdown(
            "## Mathematics\n\nThe share is $p = \\frac{k}{n}$, and\n\n"
            "$$\\sum_{i=1}^{n} x_i^2 = " + " + ".join(f"x_{{{i}}}^2" for i in range(30)) + "$$\n\n"
            "\\begin{align} a + a &= b \\\\ c &< d + d + d \\end{align}\n\n"
            "- [x] read\n- [ ] understood"
        ),
        markdown(
            f"## Pictures\n\n![A rising line](attachment:line.png)\n\n![Logo]({elsewhere}/a.png)",
            attachments={"line.png": {"image/png": png}},
        ),
        markdown(
            '<div style="background-color:#ffd">Tip: <span style="color:navy">in blue</span></div>'
            f'<link rel="stylesheet" href="{elsewhere}/a.css"><script src="{elsewhere}/a.js">'
            f'</script><p style="background:url({elsewhere}/b.png)">{"unbroken" * 20}</p>'
        ),
        code("plot()", shown({"image/png": png, "text/plain": "<Figure size 600x200>"})),
        code("graph", shown({"image/svg+xml": SVG})),
        code("frame", shown({"text/html": f"<table><tr>{headings}</tr><tr>{row}</tr></table>"})),
        code("%time work()", stream("\x1b[1;32mpassed\x1b[0m\n"), stream("careful\n", "stderr")),
        code("orders[name]", error),
        code("slider", shown(widget)),
        code("video", shown({"text/html": f'<iframe src="{elsewhere}/v"></iframe>'})),
        markdown("## Café\n\n<details><summary>Why?</summary>\n\nA zeppelin.\n\n</details>"),
    )


def write_course(folder, lessons=("refunds", "unrun"), elsewhere=ELSEWHERE):
    folder.mkdir(exist_ok=True)
    (folder / "refunds.ipynb").write_bytes(lesson(elsewhere))
    (folder / "unrun.ipynb").write_bytes(notebook(code("1 + 1")))
    (folder / "rules.csv").write_text(f"days,rule\n30,{MARKUP}\n", encoding="utf-8")
    text = COURSE.format(title=json.dumps(MARKUP), lessons=json.dumps(lessons))
    (folder / "course.toml").write_text(text, encoding="utf-8")
    return folder / "course.toml"
