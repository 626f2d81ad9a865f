"""Generates loops in C and Fortran whose arrays an optimiser may keep only as derived pointers.

Every shape is a valid program: all subscripts are within the bounds of their arrays. shape.h
describes the interface to the driver.
"""

import random
from dataclasses import dataclass, field

# Element type -> (size in bytes, format of an integer expression that reads element {}).
C_ELEMENTS = {
    "int8_t": (1, "{}"), "int16_t": (2, "{}"), "int32_t": (4, "{}"), "int64_t": (8, "{}"),
    "float": (4, "(int32_t)({} * 64)"), "double": (8, "(int32_t)({} * 64)"),
    **{f"struct bytes{size}": (size, f"{{}}.bytes[{size // 2}]") for size in (3, 12, 16, 24, 100)},
}
FORTRAN_ELEMENTS = {"integer(1)": 1, "integer(2)": 2, "integer(4)": 4, "integer(8)": 8,
                    "real(4)": 4, "real(8)": 8, "complex(8)": 16}
MAX_SHAPE_BYTES = 3 << 20
REPEAT_COUNT = 3


@dataclass
class Shape:
    """The parameters that both languages share, and the generated source."""

    name: str
    first: int
    count: int
    inner_first: int
    inner_count: int  # 1 if there is no inner loop.
    stride: int
    # How the loop lets garbage be made: "call" calls loop_step, "spin" waits for the second thread
    # without a call, and "repeat" reruns a vectorisable loop while that thread leaks.
    leak_style: str
    array_count: int
    callee_frame_bytes: int
    callee_depth: int
    step_count: int = 0
    array_bytes: list[int] = field(default_factory=list)
    source: str = ""


def choose_first(rng: random.Random, index_bits: int, is_signed: bool) -> int:
    """Returns a lower bound of any order of magnitude that the index type can hold."""
    bits = rng.choice([2, 6, 10, 14, 20, 29] + ([36, 48] if index_bits == 64 else []))
    first = rng.choice([rng.randrange(1, 1 << bits), 1 << bits])
    return -first if is_signed and rng.random() < 0.3 else first


def choose_shape(rng: random.Random, index: int, index_bits: int, is_signed: bool) -> Shape:
    is_nested = rng.random() < 0.4
    element_count = rng.choice([4, 8, 30, 64, 250, 1000, 4000, 30000, 200000])
    inner_count = rng.choice([2, 3, 8, 17, 100]) if is_nested else 1
    return Shape(
        name=f"shape{index}",
        first=choose_first(rng, index_bits, is_signed),
        count=max(4, element_count // inner_count),
        inner_first=rng.choice([0, 1, choose_first(rng, index_bits, is_signed)]),
        inner_count=inner_count,
        stride=rng.choice([2, 3, 5]),
        leak_style=rng.choice(["call"] * 4 + ["spin", "repeat"]),
        array_count=rng.choice([1, 1, 2, 2, 3, 3, 4, 6, 8]),
        callee_frame_bytes=rng.choice([16, 16, 2 << 10, 40 << 10, 300 << 10, 2 << 20]),
        callee_depth=rng.choice([0, 1, 3, 6, 50, 3000]))


def limit_count(shape: Shape, element_bytes: list[int]) -> None:
    """Lowers shape.count so that one element of each size per iteration fits MAX_SHAPE_BYTES."""
    row_bytes = sum(element_bytes) * shape.inner_count
    shape.count = max(4, min(shape.count, MAX_SHAPE_BYTES // row_bytes))


def choose_c_offset(rng: random.Random, names: tuple[str, str, str], first: int) -> str:
    """Returns an expression that takes every value in [0, count) as the loop variable advances."""
    variable, first_name, count_name = names
    return rng.choice([f"({variable} - {first_name})"] * 3 + [
        f"({variable} - (index_t){first})",
        f"({variable} - (index_t){first})",
        f"({first_name} + {count_name} - 1 - {variable})"])


def choose_c_subscript(rng: random.Random, shape: Shape, scale: str) -> str:
    subscript = choose_c_offset(rng, ("i", "first", "count"), shape.first)
    if shape.leak_style == "call" and rng.random() < 0.05:
        subscript = "((index_t)index_copy(i) - first)"
    if shape.inner_count > 1:
        inner = choose_c_offset(rng, ("j", "inner_first", "inner_count"), shape.inner_first)
        subscript = rng.choice([f"({subscript} * inner_count + {inner})",
                                f"({inner} * count + {subscript})"])
    return subscript if scale == "1" else f"{subscript} * {scale}"


def format_c_loop(rng: random.Random, variable: str, first: str, count: str) -> str:
    return rng.choice([
        f"for (index_t {variable} = {first}; {variable} < {first} + {count}; {variable}++)",
        f"for (index_t {variable} = {first}; {variable} != {first} + {count}; {variable}++)",
        f"for (index_t {variable} = {first} + {count}; {variable}-- > {first};)"])


def format_c_nest(rng: random.Random, shape: Shape, statements: list[str]) -> str:
    pause = {"call": "loop_step();", "repeat": "",
             "spin": "if (--countdown == 0) { countdown = period *= 2; leak_requested = 1;"
                     " while (leak_requested) continue; }"}[shape.leak_style]
    body = " ".join(statements)
    control = rng.choice(["plain"] * 6 + ["condition", "switch", "guard"])
    if control == "condition":
        body = f"if (i % 3 != 1) {{ {body} }}"
    elif control == "switch":
        cases = " ".join(f"case {case}: {statements[case % len(statements)]} sum += {case * case};"
                         " break;" for case in range(8))
        body = f"switch (i & 7) {{ {cases} }}"
    outer = format_c_loop(rng, "i", "first", "count")
    if control == "guard" and shape.first > 40:
        outer = "for (index_t i = first - 40; i < first + count + 40; i++)"
        body = f"if (i >= first && i < first + count) {{ {body} }}"
    # With a bound that is loaded for each row, no register holds an index between two rows.
    inner_first = rng.choice(["inner_first"] * 3 + ["(index_t)global_bounds.inner_first",
                                                    "(index_t)bounds->inner_first"])
    inner = format_c_loop(rng, "j", inner_first, "inner_count") if shape.inner_count > 1 else ""
    is_pause_inside = rng.random() < 0.6
    shape.step_count = shape.count * (shape.inner_count if is_pause_inside else 1)
    parts = [body if is_pause_inside else f"{inner} {{ {body} }}", pause]
    rng.shuffle(parts)
    return (f"  period = {shape.step_count // 4}, countdown = 1;\n  {outer}\n"
            f"    {inner if is_pause_inside else ''} {{ {' '.join(parts)} }}\n")


def generate_c_shape(rng: random.Random, index: int) -> Shape:
    index_type = rng.choice(["int32_t", "uint32_t", "int64_t", "int64_t", "uint64_t"])
    shape = choose_shape(rng, index, 64 if "64" in index_type else 32, index_type[0] == "i")
    types = rng.choices(list(C_ELEMENTS), k=shape.array_count)
    if rng.random() < 0.5:
        types = [types[0]] * shape.array_count
    scales = rng.choices([("1", 1)] * 6 + [("3", 3), ("stride", shape.stride)], k=len(types))
    element_bytes = [C_ELEMENTS[name][0] * scale for name, (_, scale) in zip(types, scales)]
    limit_count(shape, element_bytes)

    shared_seed = rng.random() if rng.random() < 0.5 else None
    statements, creations = [], []
    for number, (name, (scale, _)) in enumerate(zip(types, scales)):
        size, read = C_ELEMENTS[name]
        subscript = choose_c_subscript(random.Random(shared_seed or rng.random()), shape, scale)
        padding = rng.choice([0, 0, 0, 1, 50])
        elements = [f"a{number}[{subscript} + {offset}]" for offset in sorted({0, padding})]
        statement = "".join(f"sum += (uint64_t)({read.format(e)} ^ mask);" for e in elements)
        if shape.leak_style == "call" and rng.random() < 0.1:
            statement = f"sum += (uint64_t)element_read(&{elements[0]});"
        if name.startswith("int") and shape.leak_style != "repeat" and rng.random() < 0.2:
            statement += f" {elements[0]} ^= 1;"
        statements.append(statement)
        shape.array_bytes.append(
            element_bytes[number] * shape.count * shape.inner_count + padding * size)
        creations.append(f"  {name} *a{number} = array_create({shape.array_bytes[-1]});\n")

    split = rng.randrange(1, len(types)) if len(types) > 1 and rng.random() < 0.2 else len(types)
    loops = "".join(format_c_nest(rng, shape, part)
                    for part in (statements[:split], statements[split:]) if part)
    if shape.leak_style == "repeat":
        loops = (f"  for (int round = 0; round < {REPEAT_COUNT};) {{\n"
                 f"  uint64_t previous = sum; mask = opaque_zero;\n{loops}"
                 "  if (leak_requested) sum = previous; else leak_requested = 1, round++;\n  }\n")
    variables = "".join(
        f"  const index_t {name} = "
        f"{getattr(shape, name) if rng.random() < 0.3 else 'bounds->' + name};\n"
        for name in ("first", "count", "inner_first", "inner_count", "stride"))
    body = (f"  typedef {index_type} index_t;\n{variables}  uint64_t sum = 0; int32_t mask = 0;\n"
            "  int64_t period, countdown;\n"
            f"{loops}  return (int64_t)sum;\n}}\n")
    header = f"int64_t {shape.name}(const struct bounds *bounds) {{\n{''.join(creations)}"
    if rng.random() < 0.5:
        shape.source = header + body
        return shape
    # A separate function can be a leaf, which spills to the red zone.
    qualifier = rng.choice(["", "restrict "])
    parameters = "".join(f", {name} *{qualifier}a{number}" for number, name in enumerate(types))
    arguments = "".join(f", a{number}" for number in range(len(types)))
    shape.source = (f"__attribute__((noinline)) int64_t {shape.name}_loop("
                    f"const struct bounds *bounds{parameters}) {{\n{body}"
                    f"{header}  return {shape.name}_loop(bounds{arguments});\n}}\n")
    return shape


def format_fortran_loop(rng: random.Random, variable: str, first: str, count: str) -> str:
    last = f"{first} + {count} - 1"
    return rng.choice([f"do {variable} = {first}, {last}"] * 2 +
                      [f"do {variable} = {last}, {first}, -1"])


def choose_fortran_dimension(rng: random.Random, names: tuple[str, str, str],
                             scale: int) -> tuple[str, str, str]:
    """Returns the bounds of a dimension, a subscript, and a section with `count` elements."""
    variable, first, count = names
    shift = rng.choice([0, 0, 0, 1, -7, 1000, -50000])
    lower = f"{first} + ({shift})"
    upper = f"{lower} + {count} * {scale} - 1"
    subscript = rng.choice([f"{lower} + ({variable} - {first}) * {scale}"] * 3 +
                           [f"{upper} - ({variable} - {first}) * {scale}"])
    if scale == 1 and rng.random() < 0.7:
        subscript = f"{variable} + ({shift})"
    section = rng.choice([f"{lower}:{upper}:{scale}", f"{upper}:{lower}:-{scale}"])
    return f"{lower}:{upper}", subscript, section


def generate_fortran_shape(rng: random.Random, index: int) -> Shape:
    kind = rng.choice([4, 8])
    shape = choose_shape(rng, index, 8 * kind, True)
    is_nested = shape.inner_count > 1
    if is_nested and abs(shape.first * shape.inner_first) >> 56:
        shape.inner_first = 1
    types = rng.choices(list(FORTRAN_ELEMENTS), k=shape.array_count)
    if rng.random() < 0.5:
        types = [types[0]] * shape.array_count
    scales = rng.choices([1] * 6 + [2, 3], k=len(types))
    plane_counts = rng.choices([1] * 5 + [2], k=len(types))
    element_bytes = [FORTRAN_ELEMENTS[name] * scale * plane_count
                     for name, scale, plane_count in zip(types, scales, plane_counts)]
    limit_count(shape, element_bytes)
    shape.array_bytes = [size * shape.count * shape.inner_count for size in element_bytes]
    is_pause_inside = not is_nested or rng.random() < 0.5
    uses_sections = not is_pause_inside and rng.random() < 0.5
    shape.step_count = shape.count * (shape.inner_count if is_pause_inside else 1)

    # An implicit deallocation would keep the array's address, so a shape with allocatable arrays
    # ends without returning.
    attribute = rng.choice(["pointer", "pointer, contiguous", "allocatable"])
    declarations, allocations, statements = [], [], []
    for number, (name, scale, plane_count) in enumerate(zip(types, scales, plane_counts)):
        bounds, subscript, _ = choose_fortran_dimension(rng, ("i", "first", "count"), scale)
        dimensions = [(bounds, subscript)]
        if is_nested:
            bounds, subscript, section = choose_fortran_dimension(
                rng, ("j", "inner_first", "inner_count"), 1)
            dimensions.insert(rng.randrange(2), (bounds, section if uses_sections else subscript))
        if plane_count > 1:
            dimensions.insert(rng.randrange(len(dimensions) + 1), ("-90:-89", "-89"))
        declarations.append(f"{name}, {attribute} :: a{number}({','.join(':' * len(dimensions))})")
        allocations += [f"allocate(a{number}({', '.join(bounds for bounds, _ in dimensions)}))",
                        f"a{number} = {number + 1} + opaque_zero"]
        value = f"ieor(int(a{number}({', '.join(text for _, text in dimensions)}), 8), mask)"
        statements.append(f"total = total + {f'sum({value})' if uses_sections else value}")

    pause = {"call": ["call loop_step()"], "repeat": [],
             "spin": ["countdown = countdown - 1", "if (countdown == 0) then",
                      f"countdown = {shape.step_count // 2}", "leak_requested = 1",
                      "do while (leak_requested /= 0)", "end do", "end if"]}[shape.leak_style]
    inner_first = rng.choice(["inner_first"] * 2 + [f"int(global_bounds(3), {kind})"])
    if is_pause_inside:
        statements = rng.choice([statements + pause, pause + statements])
    if is_nested and not uses_sections:
        statements = [format_fortran_loop(rng, "j", inner_first, "inner_count"), *statements,
                      "end do"]
    if not is_pause_inside:
        statements = rng.choice([statements + pause, pause + statements])
    loops = [format_fortran_loop(rng, "i", "first", "count"), *statements, "end do"]
    if shape.leak_style == "repeat":
        loops = ["round = 0", f"do while (round < {REPEAT_COUNT})", "previous = total",
                 "mask = opaque_zero", *loops, "if (leak_requested /= 0) then", "total = previous",
                 "else", "leak_requested = 1", "round = round + 1", "end if", "end do"]
    variables = [
        f"{name} = {f'{getattr(shape, name)}_8' if rng.random() < 0.4 else f'bounds({number + 1})'}"
        for number, name in enumerate(("first", "count", "inner_first", "inner_count"))]
    shape.source = "\n".join([
        f"function {shape.name}(bounds) result(total) bind(c)", "use driver",
        "integer(8) :: bounds(5), total, previous, mask, countdown, round",
        f"integer({kind}) :: first, count, inner_first, inner_count, i, j", *declarations,
        *variables, *allocations, "total = 0", "mask = 0", "countdown = 1", *loops,
        *(["call shape_finish(total)", "error stop"] if attribute == "allocatable" else []),
        "end function\n"])
    return shape


C_PROLOGUE = '#include "shape.h"\n' + "".join(
    f"{name} {{ int8_t bytes[{size}]; }};\n"
    for name, (size, _) in C_ELEMENTS.items() if name.startswith("struct"))

FORTRAN_PROLOGUE = """module driver
integer(4), volatile, bind(c) :: leak_requested, opaque_zero
integer(8), bind(c) :: global_bounds(5)
interface
subroutine loop_step() bind(c)
end subroutine
subroutine shape_finish(checksum) bind(c)
integer(8), value :: checksum
end subroutine
end interface
end module
"""


def format_table(shapes: list[Shape]) -> str:
    declarations = "".join(f"int64_t {shape.name}(const struct bounds *);\n" for shape in shapes)
    rows = "".join(
        f"  {{{s.name}, {{{s.first}, {s.count}, {s.inner_first}, {s.inner_count}, {s.stride}}},"
        f" {{{', '.join(map(str, s.array_bytes))}}}, {s.step_count}, {s.callee_frame_bytes},"
        f" {s.callee_depth}}},\n" for s in shapes)
    return (f'#include "shape.h"\n{declarations}const struct shape shapes[] = {{\n{rows}}};\n'
            f"const size_t shape_count = {len(shapes)};\n")


def generate_sources(is_fortran: bool, seed: str, shape_count: int) -> tuple[str, str]:
    """Returns the source of the loops, and the C source of their table."""
    generate_shape = generate_fortran_shape if is_fortran else generate_c_shape
    shapes = [generate_shape(random.Random(f"{seed}/{index}"), index)
              for index in range(shape_count)]
    prologue = FORTRAN_PROLOGUE if is_fortran else C_PROLOGUE
    return prologue + "\n".join(shape.source for shape in shapes), format_table(shapes)
