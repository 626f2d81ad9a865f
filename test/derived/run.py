#!/usr/bin/env python3
"""Compiles generated loop shapes, and compares their results with and without Gleaner.

Prints one line of counts for each optimisation level and configuration. The exit status is 0 only
if every shape ran and gave the expected checksum, and every configuration reclaimed garbage.
"""

import argparse
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True  # The source directory may be read-only.
from generate import generate_sources

SOURCE_DIRECTORY = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Configuration:
    options: str  # GLEANER_OPTIONS.
    leak_mode: str  # As in driver.c.
    leak_bytes: int  # For each leak; enough for the collections that end a block's probation.
    shape_divisor: int = 1  # Only the first 1/shape_divisor of the shapes run.


FREQUENT = "reclaim=all:every=64K"
CONFIGURATIONS = {
    "inline": Configuration(FREQUENT, "inline", 320 << 10),
    "thread": Configuration(FREQUENT, "thread", 320 << 10),
    "signal": Configuration(FREQUENT, "signal", 320 << 10),
    "short": Configuration(FREQUENT + ":pause=short", "thread", 640 << 10),
    "default": Configuration("", "inline", 24 << 20, shape_divisor=8),
}


def build_program(arguments: argparse.Namespace, flags: str) -> Path:
    directory = arguments.directory / f"{arguments.compiler}{flags.replace(' ', '')}-{arguments.seed}"
    program = directory / f"driver{arguments.shapes}"
    if arguments.reuse and program.exists():
        return program
    directory.mkdir(parents=True, exist_ok=True)
    is_fortran = "fortran" in arguments.compiler
    loops, table = generate_sources(is_fortran, directory.name, arguments.shapes)
    loops_name = "loops.f90" if is_fortran else "loops.c"
    (directory / loops_name).write_text(loops)
    (directory / "table.c").write_text(table)
    top = SOURCE_DIRECTORY.parent.parent
    compiler = [arguments.compiler, *flags.split(), f"-I{SOURCE_DIRECTORY}"]
    language_flags = ["-ffree-line-length-none"] if is_fortran else []
    for command in ([*compiler, *language_flags, "-w", "-c", loops_name],
                    [*compiler, f"-I{top}/src", f"-I{top}/include", "-pthread", "-Wl,-z,now",
                     "-o", program.name, "loops.o", "table.c", SOURCE_DIRECTORY / "driver.c"]):
        subprocess.run(command, cwd=directory, check=True)
    return program


def run_shapes(program: Path, configuration: Configuration, indexes: range,
               library: str | None) -> tuple[list[tuple[int, int]], str]:
    """Returns (checksum, reclaimed bytes) of each shape that finished, and any error output."""
    environment = {**os.environ, "LD_PRELOAD": library or "",
                   "GLEANER_OPTIONS": configuration.options}
    process = subprocess.run(
        [program, configuration.leak_mode, str(configuration.leak_bytes if library else 0),
         str(indexes.start), str(indexes.stop)],
        env=environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False)
    rows = [line.split() for line in process.stdout.splitlines()]
    error = process.stderr + (f"exit status {process.returncode}" if process.returncode else "")
    return [(int(checksum), int(reclaimed)) for _, checksum, reclaimed in rows], error


def check_configuration(program: Path, name: str, expected: list[int], library: str) -> bool:
    configuration = CONFIGURATIONS[name]
    shape_count = len(expected) // configuration.shape_divisor
    batch_size = 1 if configuration.options else shape_count
    wrong_indexes, reclaimed_bytes, idle_count = [], 0, 0
    # A process for each shape keeps one failure, which may disable reclamation, from hiding others.
    for start in range(0, shape_count, max(batch_size, 1)):
        indexes = range(start, start + batch_size)
        results, error = run_shapes(program, configuration, indexes, library)
        for index in indexes:
            checksum, reclaimed = results[index - start] if index - start < len(results) else (None, 0)
            if error or checksum != expected[index]:
                wrong_indexes.append(index)
            else:
                idle_count += reclaimed == 0
            reclaimed_bytes += reclaimed
        if error:
            print(f"shapes from {start}: {error.strip()}", file=sys.stderr)
    print(f"{program.parent.name} {name}: shapes={shape_count} wrong={len(wrong_indexes)}"
          f" without_reclamation={idle_count} reclaimed_mib={reclaimed_bytes >> 20}",
          *wrong_indexes, flush=True)
    # Under the default options, the first shapes may finish before a leak is confirmed.
    allowed_idle_count = 0 if configuration.options else shape_count - 1
    return shape_count > 0 and not wrong_indexes and idle_count <= allowed_idle_count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", required=True, type=os.path.abspath)
    parser.add_argument("--directory", required=True, type=lambda name: Path(name).resolve(),
                        help="for the generated sources and programs")
    parser.add_argument("--compiler", default="gcc")
    parser.add_argument("--flags", default="-O2,-O3", help="comma-separated sets of compiler flags")
    parser.add_argument("--configurations", default=",".join(CONFIGURATIONS))
    parser.add_argument("--seed", default="1")
    parser.add_argument("--shapes", default=100, type=int, help="for each set of flags")
    parser.add_argument("--reuse", action="store_true", help="keep programs that are already built")
    arguments = parser.parse_args()

    has_passed = True
    for flags in arguments.flags.split(","):
        program = build_program(arguments, flags)
        results, error = run_shapes(program, CONFIGURATIONS["inline"], range(arguments.shapes), None)
        if error or len(results) != arguments.shapes:
            sys.exit(f"{program} failed without Gleaner after {len(results)} shapes: {error}")
        expected = [checksum for checksum, _ in results]
        for name in arguments.configurations.split(","):
            has_passed &= check_configuration(program, name, expected, arguments.library)
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
