bits 32
org 0x400000

scaled:                 ; eax = st0 * [esp+4], rounded
    fimul dword [esp+4]
    push eax
    fistp dword [esp]
    pop eax
    ret 4

times 0x20 - ($ - $$) int3
dispatch:               ; It jumps to an address that only its caller knows.
    jmp ecx
.add:
    inc eax
    ret
.subtract:
    dec eax
    ret
