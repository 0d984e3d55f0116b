; Vertices into camera space and onto the screen. Results are the low dwords of stored doubles, so each store also
; spills into the next entry of its table.
%include "standin.inc"

section .rodata
fixed_one: dd 65536.0

section .bss
depth_bits: resd 1
x_scale: resd 1
y_scale: resd 1

; Adds the dot product of the vectors at %1 and %2 to st0, one product at a time.
%macro add_products 2
%assign axis 0
%rep 3
    fild dword [%1+axis]
    fimul dword [%2+axis]
    faddp st1, st0
    %assign axis axis + 4
%endrep
%endmacro

; In: eax and edx = vectors. Out: eax = their 16.16 dot product, rounded.
%macro rounded_dot 2
routine %1
    sub esp, 8
    fld qword [%2]
    add_products eax, edx
    fstp qword [esp]
    pop eax
    add esp, 4
    ret
%endmacro

rounded_dot dot16, dot16_rounder
rounded_dot dot_round, transform_rounder

; In: eax = a row of the matrix, edx = its translation, esi = vertices, ecx = their count, edi = the output table.
routine transform_axis
    push edx
    fild dword [esp]
    pop edx
    fmul dword [fixed_one]
    fadd qword [transform_rounder]
.vertex:
    fld st0
    add_products esi, eax
    add esi, 12
    add edi, 4
    fstp qword [edi-4]
    dec ecx
    jnz .vertex
    fstp st0
    ret

; In: ecx = the vertex count. set_near_plane writes the plane into the comparison.
; A vertex nearer than that keeps what its entries held.
routine project_vertices
    fld qword [centre_y]
    fld qword [centre_x]
    xor esi, esi
    continue_at 0x4d6400 - 8 - 0x4d63dc
.vertex:
    mov eax, [cam_z+esi*4]
    cmp eax, strict dword 0
.compared:
    jl .next
    fild dword [cam_z+esi*4]
    fstp dword [depth_bits]
    mov eax, [depth_bits]
    mov edx, eax
    shr eax, 13
    and eax, 0x3ff
    and edx, 0x7f800000
    mov ebx, [recip_x_table+eax*4]
    mov eax, [recip_y_table+eax*4]
    sub ebx, edx
    sub eax, edx
    mov [x_scale], ebx
    mov [y_scale], eax
    fild dword [cam_x+esi*4]
    fmul dword [x_scale]
    fild dword [cam_y+esi*4]
    fmul dword [y_scale]
    fxch
    fsubr st0, st2
    fxch
    fsubr st0, st3
    fxch
    fstp qword [screen_x+esi*4]
    fstp qword [screen_y+esi*4]
.next:
    inc esi
    dec ecx
    jnz .vertex
    fcompp
    ret

global near_plane_operand
near_plane_operand equ project_vertices.compared - 4
