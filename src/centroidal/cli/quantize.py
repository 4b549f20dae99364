"""`centroidal quantize`: from a picture to a palette PNG."""

import argparse
import json
from pathlib import Path

from centroidal.cli.options import whole_number
from centroidal.cli.terminal import printable
from centroidal.runtime.wording import counted

SUMMARY = "Reduce a picture to a palette of a few colours."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=Path, metavar="IMAGE", help="PNG, JPEG, WebP, AVIF, TIFF, BMP, GIF or PPM")
    add("--colors", type=whole_number(1), default=16, metavar="N", help="up to 256 (default: 16)")
    add("--out", type=Path, metavar="OUT.png", help="default: ./NAME-N.png")
    add("--seed", type=whole_number(0), default=0, metavar="N", help="random seed (default: 0)")
    add("--json", action="store_true", help="print one JSON object instead of text")


def run(arguments: argparse.Namespace) -> None:
    # Imported here, so that --help and a mistyped option answer at once.
    from centroidal.cli.results import working_on
    from centroidal.workflows.quantize.quantize import check_target, quantize

    image = arguments.image
    out = arguments.out or Path(f"{image.stem}-{arguments.colors}.png")
    with working_on(image) as progress:
        check_target(image, out)
        progress("choosing colours")
        result = quantize(image, arguments.colors, random_state=arguments.seed)
        progress("writing")
        result.save(out)

    height, width = result.codes.shape
    before, after = image.stat().st_size, out.stat().st_size
    if arguments.json:
        answer = {
            "width": width,
            "height": height,
            "palette": result.codebook.tolist(),
            "mse": result.mse,
            "psnr": result.psnr if result.mse else None,
            "input_bytes": before,
            "output_bytes": after,
            "image_file": str(out),
        }
        print(json.dumps(answer))
        return
    colors = counted(len(result.codebook), "colour")
    print(printable(f"Read {image}: {width} x {height} pixels, {before:,} bytes."))
    print(printable(f"Wrote {out}: {colors}, {after:,} bytes."))
    error = f"{result.mse:.2f} a channel (PSNR {result.psnr:.1f} dB)" if result.mse else "0"
    print(f"Mean squared error: {error}.")
