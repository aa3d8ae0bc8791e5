"""Draw the manual's pictures from the demo's simulated data.

    alois demo -o demo
    python tools/doc_images.py demo

The picture of the page needs `chromium` on the path.
"""

import io
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import alois

IMAGES = Path(__file__).parents[1] / "docs" / "images"
DPI = 120
PAGE = "1280,1160"  # down to the end of the first two cards


def drawn(result, name, **options):
    result.figure(name, **options).savefig(buffer := io.BytesIO(), dpi=DPI)
    return Image.open(buffer)


def save(name, *rows):
    """Rows of pictures, each centred."""
    widths, heights = (
        [sum(p.width for p in r) for r in rows],
        [max(p.height for p in r) for r in rows],
    )
    whole, top = Image.new("RGB", (max(widths), sum(heights)), "white"), 0
    for row, width, height in zip(rows, widths, heights, strict=True):
        left = (whole.width - width) // 2
        for picture in row:
            whole.paste(picture, (left, top + (height - picture.height) // 2))
            left += picture.width
        top += height
    whole.quantize(dither=Image.Dither.NONE, method=Image.Quantize.MAXCOVERAGE).save(
        IMAGES / f"{name}.png", optimize=True
    )


def first_screen(page_file):
    with TemporaryDirectory() as folder:
        picture = Path(folder, "page.png")
        flags = ["headless", "no-sandbox", "hide-scrollbars", "host-resolver-rules=MAP * ~NOTFOUND"]
        flags += [f"window-size={PAGE}", f"screenshot={picture}", f"user-data-dir={folder}"]
        line = ["chromium", *(f"--{flag}" for flag in flags), page_file.resolve().as_uri()]
        subprocess.run(line, check=True, capture_output=True)
        return Image.open(picture).copy()


def main(folder):
    modules, signatures, staging, progression = (
        alois.load(folder / name) for name in ("modules", "signatures", "staging", "progression")
    )
    save("modules", [drawn(modules, "evidence"), drawn(modules, "rank")])
    save(
        "interpretation",
        [drawn(modules, "M1_members")],
        [drawn(modules, "M1_brain")],
        [drawn(modules, "M1_network_expr"), drawn(modules, "M1", covariate="diagnosis")],
    )
    profile = next(name for name in signatures.figures if name.endswith("_profile"))
    save("signatures", [drawn(signatures, profile)])
    save("trajectories", [drawn(alois.load(folder / "visits"), "trajectories")])
    save("course", [drawn(alois.load(folder / "course"), "sequences")])
    save("brain", [drawn(modules, "M1_brain")])
    save("genetics", [drawn(modules, "manhattan_qq_1")])
    save("inference", [drawn(modules, "forest")])
    save("cell_types", [drawn(alois.load(folder / "cortex"), "summary")])
    save("predict", [drawn(alois.load(folder / "predict"), "roc")])
    save("staging", [drawn(staging, "mean_spectra")])
    save("progression", [drawn(progression, "ablations")])
    save("report", [first_screen(folder / "modules" / "report.html")])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
