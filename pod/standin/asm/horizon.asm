; The panorama's kernel. The page is 1,024 columns of 64 texels, and texel 0 is not drawn.
; In: esi = spans, ecx = their count, edi = the start of the first row.
%include "standin.inc"

HORIZON_SHADE_ROW equ 0xe0

section .bss
position_step: resd 1    ; v's fraction over u
v_step: resd 1

; ecx holds the position and bh v's whole part, which is not masked again and so can spill into the column.
%macro store_texel 2
    mov eax, [texture_page]
    mov ax, cx
    and al, 0xc0
    or al, bh
    mov dl, [eax]
    test dl, dl
    jz %%clear
    mov eax, [shade_table+edx*4]
    mov [%2], %1
%%clear:
%endmacro

%macro step 0
    add ecx, [position_step]
    adc bh, [v_step]
%endmacro

routine span_horizon
%ifdef SWAPPED
    mov esi, ebx
    mov ecx, edx
%endif
    begin_rows
.row:
    locate_span
    jle .next
    step_between Span.v0, Span.v1
    mov [position_step+2], edx
    step_between Span.u0, Span.u1
    sar edx, 8
    mov [position_step], dx
    mov cl, [esi+Span.v0]
    shl ecx, 24
    mov cx, [esi+Span.u0]
    mov bh, [esi+Span.v0+1]
    and bh, 0x3f
    mov edx, HORIZON_SHADE_ROW << 8
    test edi, 2
    jz .aligned
    store_texel ax, edi
    step
    add edi, 2
.aligned:
    shl dword [position_step], 1
    rcl byte [v_step], 1
    jmp .more
.pair:
    store_texel eax, edi-4
    step
.more:
    add edi, 4
    cmp edi, [span_end]
    jbe .pair
    test byte [span_end], 2
    jz .next
    store_texel ax, edi-4
.next:
    end_rows Span_size, .row
    continue_at 401 - 1
    ret
