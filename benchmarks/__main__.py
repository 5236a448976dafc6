"""`make bench`. Each part prints its figures beside its peer's, from the same run."""

import argparse
import compileall
import os
import shutil
import tempfile
from importlib import import_module
from pathlib import Path

from tubelab.core.files import cache_folder
from tubelab.core.models.catalogue import MODELS
from tubelab.core.models.prepare import make_ready
from tubelab.core.runtime.progress import no_progress

from .common import ROOT, Bench

PARTS = (
    "window",
    "window_sizes",
    "fine_work",
    "metrics",
    "tracking",
    "assist",
    "whole_frames",
    "corrections",
    "dividing",
    "methods",
    "motion_methods",
    "hierarchies",
    "formats",
    "scale",
)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, required=True, help="the folder with DAVIS, VSB100 and the other datasets")
    parser.add_argument("parts", nargs="*", default=PARTS, metavar="PART[:SECTION]", help=", ".join(PARTS))
    arguments = parser.parse_args()
    for folder in ("core", "viewer", "annotator"):  # as installing does; otherwise each start might compile them
        compileall.compile_dir(ROOT / folder, quiet=1)

    # The window would ask before it downloads a model, and no command's time should include preparing one.
    for model in MODELS:
        make_ready(model, None, no_progress)

    for part in arguments.parts:
        name, _, only = part.partition(":")
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TUBELAB_HOME"] = scratch
            if name in ("methods", "assist", "whole_frames"):  # work that is found in these caches takes no time
                shutil.rmtree(cache_folder("stages"))
                shutil.rmtree(cache_folder("results"))
            bench = Bench(arguments.data.resolve(), Path(scratch))
            for section in import_module(f"benchmarks.{name}").SECTIONS:
                if only in ("", section.__name__):
                    print(f"\n## {name}:{section.__name__}", flush=True)
                    try:
                        section(bench)
                    except Bench.NoData as missing:
                        print(f"skipped: {missing} is not there")


if __name__ == "__main__":
    main()
