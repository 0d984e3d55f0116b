#!/usr/bin/python3
"""Measures podlift itself, for the table in docs/speed.md. Name some measures, or none for all."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PODLIFT = ROOT / "build/podlift"
T32 = Path("/usr/lib/python3/dist-packages/distlib/t32.exe")
FIRST_ADDRESS = 0x401000
WORDS = ["0x27f", "0x07f", "0xc7f", "0x37f"]
PORT_FLAGS = ["-std=c++20", "-O2", "-ffp-contract=off", "-fno-tree-slp-vectorize", "-DPODLIFT_INSIDE_PORT"]

Words = list[str | Path]
KERNELS: Words = [ROOT / "build/kernels.exe", "-m", ROOT / "tests/manifests/kernels.toml"]
STANDIN: Words = [ROOT / "build/standin/WINPOD.EXE", "-m", ROOT / "routines.toml"]
AULLDVRM: Words = [T32, "-m", ROOT / "tests/manifests/t32.toml", "-r", "aulldvrm"]


@dataclass
class Cost:
    wall_seconds: float
    cpu_seconds: float  # of all its processes
    megabytes: float  # resident in the largest


def cost_of(command: Words, status: int | None = 0) -> Cost:
    with open("log", "w+") as log:
        start = time.monotonic()
        _, ending, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log).pid, 0)
        if status not in (None, os.waitstatus_to_exitcode(ending)):
            sys.exit(f"{' '.join(map(str, command))} failed:\n{Path('log').read_text()}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def fuzz(subject: Words, *options: str) -> Words:
    """The command for the entries' own cases, once its port is built."""
    command: Words = [PODLIFT, "fuzz", *subject, "--no-search"]
    cost_of([*command, "--cases", "1"], status=None)
    return [*command, *options]


def assemble(name: str, code: str) -> Path:
    source = Path(name + ".asm")
    source.write_text(f'%include "watcom_pe.inc"\nsection AUTO\n{code}\npe_end\n')
    cost_of(["nasm", "-f", "bin", "-I", f"{ROOT}/tests/binaries/", source, "-o", name + ".exe"])
    return Path(name + ".exe")


def share() -> None:
    for name, command in [("kernels", fuzz(KERNELS, "--cases", "5000")), ("stand-in", fuzz(STANDIN))]:
        cost_of(["perf", "record", "-F", "500", "--", *command, "--jobs", "1"])
        report = subprocess.check_output(["perf", "report", "--sort", "dso", "--stdio", "--quiet"], text=True)
        rows = [line.split("%") for line in report.splitlines() if line.strip()]
        unicorn = sum(float(percent) for percent, place in rows if "libunicorn" in place or "[JIT]" in place)
        print(f"{name}: {unicorn:.0f}% of the time is in Unicorn's library or in code that it made")


def native() -> None:
    cases = 2_000_000
    ours = cases / cost_of(fuzz(AULLDVRM, "--oracle", "native", "--jobs", "1", "--cases", str(cases))).cpu_seconds
    script = float(subprocess.check_output([sys.executable, ROOT / "benchmarks/unicorn_loop.py", T32, "100000"]))
    print(f"aulldvrm: {ours:.0f} cases a second against the host CPU, {ours / script:.1f} times the script's")


def jobs() -> None:
    for name, command in [("kernels", fuzz(KERNELS, "--cases", "10000")),
                          ("aulldvrm", fuzz(AULLDVRM, "--oracle", "native", "--cases", "2000000"))]:
        one, two = (cost_of([*command, "--jobs", count]).wall_seconds for count in "12")
        print(f"{name}: two jobs are {one / two:.2f} times as fast as one")


def memory() -> None:
    for cases in [100_000, 10_000_000]:
        peak = cost_of(fuzz(AULLDVRM, "--oracle", "native", "--cases", str(cases))).megabytes
        print(f"aulldvrm, {cases} cases: {peak:.0f} MB")
    print(f"stand-in: {cost_of(fuzz(STANDIN)).megabytes:.0f} MB")


def bisect() -> None:
    """A kernel runs over and over, and then comes an instruction that the port has wrong."""
    shared, *entries = (ROOT / "tests/manifests/kernels.toml").read_text().split("[routine.")
    for entry, turns in [(entries[0], 1850), (entries[3], 2850)]:
        kernel, _, lua = entry.strip().split("\n", 2)
        kernel = kernel.removesuffix("]")
        binary = assemble(kernel, f"mov ebp, {turns}\nagain: pushad\ncall {kernel}\npopad\ndec ebp\njnz again\n"
                                  f'dec ebp\nsar ebp, 9\nret\n%include "{kernel}.inc"')
        Path("long.toml").write_text(f"{shared}[routine.repeat]\naddress = {FIRST_ADDRESS}\nbudget = 99_000_000\n{lua}")
        subject: Words = [binary, "-m", "long.toml"]
        cost_of([PODLIFT, "lift", *subject, "-o", kernel])
        source = Path(kernel, "routines/repeat.cpp")
        source.write_text(source.read_text().replace("sar(flags, ebp, 9", "shr(flags, ebp, 9"))
        cost_of([PODLIFT, "fuzz", *subject, "--port", kernel, "--cases", "1", "--out", kernel], status=1)

        case: Words = [*subject, "--case", Path(kernel, "repeat-seed1-case0.json")]
        ours = cost_of([PODLIFT, "bisect", *case, "--port", kernel, "--json", "found.json"], status=1)
        unicorn = cost_of([PODLIFT, "run", *case, "--engine", "unicorn"])
        step = json.loads(Path("found.json").read_text())["routines"][0]["mismatch"]["step"]
        print(f"{kernel}: step {step} is found in {ours.cpu_seconds / unicorn.cpu_seconds:.1f} times Unicorn's time,"
              f" with {ours.megabytes:.0f} MB")


def ratios_of(subject: Words, *options: str | Path) -> list[float]:
    """Each routine's time over the host CPU's, as the median of five runs."""
    runs = []
    for _ in range(5):
        cost_of([PODLIFT, "bench", *subject, "--cases", "32", "--json", "times.json", *options])
        routines = json.loads(Path("times.json").read_text())["routines"]
        runs.append([routine["lifted_ns"] / routine["native_ns"] for routine in routines])
    return [statistics.median(routine) for routine in zip(*runs)]


def modes() -> None:
    builds: list[Words] = [[], ["--host-x87"]]
    for options in builds:
        for word in WORDS:
            ratios = ratios_of(KERNELS, "--cw", word, *options)
            mean = statistics.geometric_mean(ratios)
            print(word, *options, *(f"{ratio:.2f}" for ratio in ratios), f"mean {mean:.2f}")


def early_division() -> None:
    """The next reciprocal is started only if there is another element, so the x87's depth differs by path."""
    binary = assemble("early", "fld1\nfdiv dword [esi]\nnext: fmul dword [ebx]\nfistp dword [esi]\nadd esi, 4\n"
                               "dec ecx\njz both\nfld1\nfdiv dword [esi]\nboth: add eax, [esi - 4]\n"
                               "cmp ecx, 0\njne next\nret")
    Path("early.toml").write_text(
        f"[routine.early]\naddress = {FIRST_ADDRESS}\ncontrol_words = [{', '.join(WORDS)}]\n"
        "inputs = 'reg.ecx, reg.esi, reg.ebx = 100, buffer(400), buffer(4) f32[reg.ebx] = 65536 "
        "for i = 0, 99 do f32[reg.esi + 4 * i] = real(1, 500) end'\n")
    for word in WORDS:
        print(word, f"{ratios_of([binary, '-m', 'early.toml'], '--cw', word)[0]:.2f}")


def first_run() -> None:
    """The stand-in from an empty cache: what compiling costs, and then how a run uses the cores."""
    cost_of([PODLIFT, "lift", *STANDIN, "-o", "standin"])
    instructions = sum(file.read_text().count(" at(0x") for file in Path("standin/routines").glob("*.cpp"))
    # The compiler is timed alone, since the rest of a run varies by as much as a quick build takes.
    timed_compiler, times = Path("timed-c++").resolve(), Path("timed-c++.log")
    timed_compiler.write_text('#!/bin/sh\nexec /usr/bin/time -a -o "$0.log" -f "%U %S" c++ "$@"\n')
    timed_compiler.chmod(0o755)
    podlift: Words = ["env", f"PODLIFT_CACHE={Path('cache').resolve()}", f"CXX={timed_compiler}", PODLIFT]
    cost_of([*podlift, "fuzz", *AULLDVRM, "--cases", "1"], status=None)  # This compiles the runtime.
    builds: list[Words] = [["--quick"], []]
    for options in builds:
        times.unlink()
        cost_of([*podlift, "fuzz", *STANDIN, "--no-search", "--no-fallback", "--cases", "1", *options], status=None)
        seconds = sum(map(float, times.read_text().split()))
        print("compiling", *options, f"takes {seconds / instructions * 1000:.2f} s for 1,000 instructions")

    start = time.monotonic()
    with subprocess.Popen([*podlift, "fuzz", *STANDIN, "--jobs", "2"], stdout=subprocess.PIPE) as run:
        assert run.stdout is not None
        run.stdout.readline()
        first = time.monotonic() - start
        run.stdout.read()
        usage = os.wait4(run.pid, 0)[2]
    whole = time.monotonic() - start
    print(f"a run takes {whole:.0f} s on {(usage.ru_utime + usage.ru_stime) / whole:.2f} of two cores,"
          f" with its first verdict after {first:.1f} s")


def edit() -> None:
    """From a slip in one routine of a port that has been tested, to the report of its mismatch."""
    cost_of([PODLIFT, "lift", *KERNELS, "-o", "edited"])
    source = Path("edited/routines/span_persp.cpp")
    lifted = source.read_text()
    builds: list[Words] = [["--quick"], []]
    for options in builds:
        command: Words = ["env", f"PODLIFT_CACHE={Path('cache').resolve()}", PODLIFT, "fuzz", *KERNELS,
                          "--port", "edited", "-r", "span_persp", "--jobs", "1", *options]
        seconds = []
        for slip in ["sub(st0, st3)", "mul(st0, st3)", "div(st0, st3)", "add(st0, st2)"]:
            source.write_text(lifted.replace("add(st0, st3)", slip))
            seconds.append(cost_of(command, status=1).cpu_seconds)
        # The first run compiles the rest of the port too.
        print("an edit comes to its mismatch", *options, f"in {statistics.median(seconds[1:]):.2f} s")


def copy_of_kernels(number: int) -> str:
    """A routine that calls the four kernels, and they."""
    names = ["span_affine", "span_persp", "transform_axis", "clip_edges"]
    code = "".join(f"call {name}\n" for name in names) + "ret\n"
    code += "".join((ROOT / f"tests/binaries/{name}.inc").read_text() for name in names)
    return re.sub(r"\b(span_|transform_|clip_)\w+", rf"\g<0>_{number}", code)


def lift_and_compile(name: str, code: str, entries: range) -> None:
    Path("copies.toml").write_text("".join(f"[routine.at_{entry:x}]\naddress = {entry:#x}\n" for entry in entries))
    lifting = cost_of([PODLIFT, "lift", assemble(name, code), "-m", "copies.toml", "-o", name])
    files = sorted(Path(name, "routines").glob("*.cpp"))
    instructions = sum(file.read_text().count(" at(0x") for file in files)
    costs = [cost_of(["c++", *PORT_FLAGS, "-I", name, "-c", file]) for file in files]
    print(f"{instructions} instructions in {len(files)} files: lifted in {lifting.cpu_seconds:.2f} s, compiled at"
          f" {sum(cost.cpu_seconds for cost in costs) / instructions * 1000:.1f} s for 1,000,"
          f" with {max(cost.megabytes for cost in costs):.0f} MB")


def many_routines() -> None:
    for copies in [24, 240]:
        code = "".join("align 0x800\n" + copy_of_kernels(number) for number in range(copies))
        lift_and_compile(f"many{copies}", code, range(FIRST_ADDRESS, FIRST_ADDRESS + 0x800 * copies, 0x800))


def one_routine() -> None:
    """Each kernel runs into the next."""
    for copies in [3, 12, 25]:
        code = re.sub(r"^ *(ret|call \w+)$", "", "".join(map(copy_of_kernels, range(copies))), flags=re.MULTILINE)
        lift_and_compile(f"one{copies}", code + "ret", range(FIRST_ADDRESS, FIRST_ADDRESS + 1))


MEASURES: list[Callable[[], None]] = [modes, early_division, first_run, edit, share, native, jobs, memory, bisect,
                                      many_routines, one_routine]

if __name__ == "__main__":
    known = {measure.__name__: measure for measure in MEASURES}
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"there is no measure '{unknown.pop()}', only {', '.join(known)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for chosen in sys.argv[1:] or known:
            known[chosen]()
