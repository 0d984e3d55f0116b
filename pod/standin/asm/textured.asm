; The textured, shaded kernels. A texel covers two pixels once the address is a multiple of 8.
; In: esi = spans, ecx = their count, edi = the start of the first row, eax = 0 to draw them all affine.
%include "standin.inc"

FLAT_RATIO equ 0xfa
SHORTEST_PERSPECTIVE equ 16
SHORTEST_DISTANT equ 0x2a
DISTANT equ 0x12c00
; The exponent of 2^60, where a sample's high dword has it after `shr 4`, times the size of a shade entry.
EXPONENT_BIAS equ 0x043b0000 * 4

section .bss
may_correct: resd 1
light_u_step: resd 1    ; u's fraction over the light
u_step: resd 1
v_fraction_step: resd 1
v_step: resd 1
position_step: resd 1
packed_start: resq 1
packed_end: resq 1
sample: resq 1
midpoint: resq 1

section .rodata
one_256th: dd 0x1.0p-8

; eax = 256 * the smaller depth / the larger, and ebx = the smaller.
%macro depth_ratio 1
    mov ebx, [%1+Span.depth0]
    mov ecx, [%1+Span.depth1]
    cmp ebx, ecx
    jbe %%ordered
    xchg ebx, ecx
%%ordered:
    mov eax, 256
    jecxz %%done
    mul ebx
    div ecx
%%done:
%endmacro

; Shades the texel at ebx with row dh and stores it from %1, the low word or all of %2.
%macro store_texel 3
    mov dl, [ebx]
%if KEYED
    test dl, dl
    jz %%clear
%endif
    mov %2, [shade_table+edx*4]
    mov [%3], %1
%%clear:
%endmacro

%macro affine_step 0
    add ecx, [light_u_step]
    adc bh, [u_step]
    add eax, [v_fraction_step]
    adc bl, [v_step]
    mov dh, ch
%endmacro

; ebx = the texel's address, ecx = u's fraction over the light, eax = v's fraction.
%macro affine_span 0
    step_between Span.u0, Span.u1
    mov [light_u_step+2], edx    ; the integer part lands in u_step
    step_between Span.v0, Span.v1
    mov [v_fraction_step+2], edx
    step_between Span.light0, Span.light1
    sar edx, 8
    mov [light_u_step], dx
    mov ebx, [texture_page]
    mov bh, [esi+Span.u0+1]
    mov bl, [esi+Span.v0+1]
    mov cl, [esi+Span.u0]
    shl ecx, 24
    mov cx, [esi+Span.light0]
    mov al, [esi+Span.v0]
    shl eax, 24
    movzx edx, cx
%%single:
    test edi, 6
    jz %%aligned
    store_texel bp, ebp, edi
    affine_step
    add edi, 2
    cmp edi, [span_end]
    jb %%single
    jmp .next
%%aligned:
    shl dword [light_u_step], 1
    rcl byte [u_step], 1
    shl dword [v_fraction_step], 1
    rcl byte [v_step], 1
    jmp %%more
%%pair:
    store_texel ebp, ebp, edi-4
    affine_step
%%more:
    add edi, 4
    cmp edi, [span_end]
    jbe %%pair
    test byte [span_end], 2
    jz .next
    store_texel bp, ebp, edi-4
    jmp .next
%endmacro

; Packs one end into 64 bits: u from bit 0, v from bit 24, and unless keyed the light from bit 48 under bit 60.
%macro pack_end 2
    movzx eax, word [esi+%2+Span.v0]
    mov edx, eax
    shl eax, 24
    mov ax, [esi+%2+Span.u0]
    shr edx, 8
%if KEYED
    mov ebx, eax
    shrd ebx, edx, 8
    mov [keyed_ends+%2/2], ebx
%else
    movzx ebx, word [esi+%2+Span.light0]
    shr ebx, 4
    and bl, 0xfe                 ; or the light's lowest bit would reach the top of a midpoint's v
    or bh, 0x10
    shl ebx, 16
    or edx, ebx
%endif
    mov [%1], eax
    mov [%1+4], edx
%endmacro

%macro load_origin 2
%if KEYED
    fld qword [keyed_ends+%2/2]
%else
    fild qword [%1]
%endif
%endmacro

; Pushes origin + delta * table[position], from st1, st0, the row at ebp and the top byte of ecx.
%macro interpolate 0
    mov eax, ecx
    shr eax, 24
    fild word [ebp+eax*2]
    fmul st0, st1
    fadd st0, st2
%endmacro

; Points edx at the sample's shade row: by its exponent and top bits, or when keyed by the position register.
%macro select_shade_row 0
%if KEYED
    movzx edx, cx
%else
    mov edx, [sample+4]
    shr edx, 4
%endif
%endmacro

%macro store_sample 3 ; the double, the register to store, where
    mov bh, [%1]
    mov bl, [%1+3]
%if KEYED
    store_texel %2, eax, %3
%else
    mov dl, [ebx]
    mov eax, [shade_table-EXPONENT_BIAS+edx*4]
    mov [%3], %2
%endif
%endmacro

; In: eax = the depth ratio. The table runs from the deeper end, so the other way round the position counts down.
%macro perspective_span 0
    shl eax, 9
    add eax, perspective_table
    push eax
    pack_end packed_start, 0
    pack_end packed_end, Span.x1
    sub eax, [packed_start]
    sbb edx, [packed_start+4]
    mov [sample], eax
    mov [sample+4], edx
    mov ebx, [reciprocals+ebp*4]
    shr ebx, 15
    shl ebx, 16
    mov eax, [esi+Span.depth0]
    cmp eax, [esi+Span.depth1]
    jb %%backward
    load_origin packed_start, 0
    fild qword [sample]
    xor ecx, ecx
    jmp %%oriented
%%backward:
    load_origin packed_end, Span.x1
    fild qword [sample]
    fchs
    neg ebx
    mov ecx, 0xffff0000
%%oriented:
    fmul dword [one_256th]
%if KEYED
    fmul qword [keyed_scale]
    step_between Span.light0, Span.light1
    sar edx, 8
    add ebx, edx
    mov cx, [esi+Span.light0]
%endif
    mov [position_step], ebx
    mov ebx, [texture_page]
    pop ebp
%%single:
    interpolate
    fstp qword [sample]
    select_shade_row
    test edi, 6
    jz %%aligned
    store_sample sample, ax, edi
    add ecx, [position_step]
    add edi, 2
    jmp %%single
%%aligned:
    shl dword [position_step], 2
    add edi, 8
%%four:
    store_sample sample, eax, edi-8
    add ecx, [position_step]
    interpolate
    fld qword [sample]
    fxch
    fstp qword [sample]
    fadd qword [sample]
    fstp qword [midpoint]        ; one more bit of exponent halves its bytes
    store_sample midpoint, eax, edi-4
    select_shade_row
    add edi, 8
    cmp edi, [span_end]
    jbe %%four
    fcompp
    test byte [span_end], 4
    jz %%last
    store_sample sample, eax, edi-8
    add edi, 4
%%last:
    test byte [span_end], 2
    jz .next
    store_sample sample, ax, edi-8
%endmacro

%macro textured_kernel 2
%assign KEYED %2
routine %1
    begin_rows
    test eax, eax
    jz .decided
    shr ecx, 1
    shl ecx, 5
    lea ebp, [esi+ecx]
    depth_ratio ebp
    cmp eax, FLAT_RATIO
    sbb eax, eax
.decided:
    mov [may_correct], eax
.row:
    locate_span
    jle .next
    cmp dword [may_correct], 0
    je .affine
    cmp ebp, SHORTEST_PERSPECTIVE
    jb .affine
    depth_ratio esi
    cmp eax, FLAT_RATIO
    ja .affine
    cmp ebx, DISTANT
    jbe .perspective
    cmp ebp, SHORTEST_DISTANT
    jae .perspective
.affine:
    affine_span
.perspective:
    perspective_span
.next:
    end_rows Span_size, .row
    ret
%endmacro

textured_kernel span_textured_60, 0
textured_kernel span_textured_61, 1

routine span_empty_40
    ret

routine span_empty_41
    ret
