"""The script that podlift replaces: it only runs t32.exe's aulldvrm under Unicorn, and prints its cases a second."""

import random
import struct
import sys
import time
from pathlib import Path

from unicorn import UC_ARCH_X86, UC_MODE_32, Uc, x86_const

CODE, CODE_IN_FILE, CODE_SIZE = 0x401000, 0x400, 0xE000
ROUTINE, STACK_PAGE, RETURN_ADDRESS = 0x40AD70, 0x100000, 0x401000
RESULTS = [x86_const.UC_X86_REG_EAX, x86_const.UC_X86_REG_EDX, x86_const.UC_X86_REG_ECX, x86_const.UC_X86_REG_EBX]


def main(executable: Path, cases: int) -> None:
    cpu = Uc(UC_ARCH_X86, UC_MODE_32)
    cpu.mem_map(CODE, CODE_SIZE)
    cpu.mem_write(CODE, executable.read_bytes()[CODE_IN_FILE:][:CODE_SIZE])
    cpu.mem_map(STACK_PAGE, 0x1000)
    start = time.process_time()
    for _ in range(cases):
        dividend, divisor = random.getrandbits(64), random.getrandbits(random.choice([32, 64])) | 1
        cpu.mem_write(STACK_PAGE + 0x800, struct.pack("<IQQ", RETURN_ADDRESS, dividend, divisor))
        cpu.reg_write(x86_const.UC_X86_REG_ESP, STACK_PAGE + 0x800)
        cpu.emu_start(ROUTINE, RETURN_ADDRESS)
        eax, edx, ecx, ebx = (cpu.reg_read(register) for register in RESULTS)
    seconds = time.process_time() - start
    if (edx << 32 | eax, ebx << 32 | ecx) != divmod(dividend, divisor):
        sys.exit(f"{executable} has no aulldvrm at {ROUTINE:#x}")
    print(cases / seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
