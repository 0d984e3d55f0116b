; The headers as Watcom's linker 2.18 wrote them: VirtualSize is 0 in every section, and .bss keeps its size in
; SizeOfRawData. Then the globals that start with a value.
%include "standin.inc"

extern data_start, bss_start, image_end, code_size, data_size, bss_size
extern build_sine_table, draw_span_dispatch
IMAGE_BASE equ 0x400000
HEADER_SIZE equ 0x400

%macro pe_section 5 ; name, RVA, SizeOfRawData, PointerToRawData, flags
%%name: db %1
    times 8 - ($ - %%name) db 0
    dd 0, %2, %3, %4, 0, 0, 0, %5
%endmacro

section .header progbits alloc noexec nowrite align=1
    db "MZ"
    times 0x3c - ($ - $$) db 0
    dd 0x80
    db "podlift stand-in: none of this is POD's code"
    times 0x80 - ($ - $$) db 0
    db "PE", 0, 0
    dw 0x14c, 3
    dd 0, 0, 0
    dw 0xe0, 0x183
    dw 0x10b
    db 2, 18
    dd code_size, data_size, bss_size, 0x1000, 0x1000, data_start - IMAGE_BASE
    dd IMAGE_BASE, 0x1000, 0x200
    dw 1, 11, 0, 0, 3, 10
    dd 0, image_end - IMAGE_BASE, HEADER_SIZE, 0
    dw 2, 0
    dd 0x10000, 0x1000, 0x2000, 0x1000, 0, 16
    dd exports - IMAGE_BASE, exports.end - exports
    times 15 dd 0, 0
    pe_section "AUTO",   0x1000,                  code_size, HEADER_SIZE,             0x60000020
    pe_section "DGROUP", data_start - IMAGE_BASE, data_size, code_size + HEADER_SIZE, 0xc0000040
    pe_section ".bss",   bss_start - IMAGE_BASE,  bss_size,  0,                       0xc0000080

; The game's start-up, which is the only caller of these builders.
routine entry
    call build_sine_table
%ifdef VARIANT
    extern build_sqrt_table, open_display
    call build_sqrt_table
    mov eax, 640
    mov edx, 480
    call open_display
%endif
    ret

; The notes give no address for these two, so the manifest finds them by name. The names are in ascending order.
section .rodata
exports:
    dd 0, 0, 0, .file - IMAGE_BASE, 1, 2, 2, .addresses - IMAGE_BASE, .names - IMAGE_BASE, .ordinals - IMAGE_BASE
.addresses: dd build_sine_table - IMAGE_BASE, draw_span_dispatch - IMAGE_BASE
.names: dd .first - IMAGE_BASE, .second - IMAGE_BASE
.ordinals: dw 0, 1
.file: db "WINPOD.EXE", 0
.first: db "build_sine_table", 0
.second: db "draw_span_dispatch", 0
.end:

placed inverse_pi
    dq 0.31830988148145428
placed pi
    dq 3.1415927
placed two_pi
    dq 6.2831854
placed cloud_distance_min
    dd 0x7fffffff

; Adding one of these and storing a double leaves the sum / 65536, or / 32768, in the low dword.
placed dot16_rounder
    dq 0x1.8p68
placed transform_rounder
    dq 0x1.8p68
placed edge_rounder
    dq 0x1.8p68
placed edge_rounder_doubling
    dq 0x1.8p67

placed keyed_scale
    dq 0x1.0p-60
placed keyed_ends
    dq 1.0, 1.0

; A span as wide as the screen reads the zero after the table.
placed top_bits
%assign n 0
%rep 32
    dd (0xffffffff00000000 >> n) & 0xffffffff
    %assign n n + 1
%endrep
    times 640 - 32 dd 0xffffffff
    dd 0
