; Calls, tables, patched code and x87 code in a few bytes: flat, or as a library with imports, exports and relocations.
bits 32
%ifidn __OUTPUT_FORMAT__, bin
    org 0x401000
    adler32 equ first
%else
    global first, second, cases
    extern adler32
%endif
section .text
first:
    push ebx
    mov ebx, [esp + 8]
    cmp ebx, 2
    ja .masked
    jmp [cases + ebx * 4]
.masked:
    and ebx, 1
    call [cases + ebx * 4]
    mov [second.step + 1], eax
.scan:
    mov ecx, 3
    mov edi, cases
    repne scasb
    jmp [cases + ecx * 4]
.own_address:
    call .here
.here:
    pop ebx
    call second
    call adler32
    pop ebx
    ret 4
second:
    enter 8, 0
    fld dword [cases]
    fmul st0, st0
    fistp dword [ebp - 4]
.step:
    add eax, 0x12345678
    loop .step
    leave
    push third
    ret
third:
    movq mm0, [esi]
    emms
    ret
cases:
    dd first.scan, first.own_address, second
section .bss
    resd 4
