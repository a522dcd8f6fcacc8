"""The two screenshots in docs/images/, of the demo's data.

nearkin demo --no-dashboard
python -m benchmarks.dashboard_screenshots .nearkin-demo
"""

import argparse
import io
from pathlib import Path

from PIL import Image

from .dashboard_browser import drawn, visiting

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SHOTS = {
    "rewrite.png": ("/rewrite?q=grey+couch", "light"),
    "neighborhood.png": ("/neighborhood?around=grey+sofa&hops=2", "dark"),
}


def main(workspace: Path) -> None:
    IMAGES.mkdir(exist_ok=True)
    with visiting(workspace) as (page, _):
        page.set_viewport_size({"width": 1366, "height": 1000})
        for name, (address, theme) in SHOTS.items():
            page.emulate_media(color_scheme=theme)
            page.goto(address)
            page.locator(".main-svg").first.wait_for()
            drawn(page)
            shot = Image.open(io.BytesIO(page.screenshot(animations="disabled"))).convert("RGB")
            shot.quantize(256, Image.Quantize.MAXCOVERAGE).save(IMAGES / name, optimize=True)
            print(IMAGES / name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workspace", type=Path)
    main(parser.parse_args().workspace)
