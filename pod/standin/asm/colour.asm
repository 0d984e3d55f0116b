; The kernels without a texture, and the two routines that choose between them.
; Kernels take esi = spans, ecx = their count, edi = the start of the first row.
%include "standin.inc"

FAINTEST_WHITE equ 0x45

section .bss
light_step: resd 1

section .rodata
dither_thresholds:
%assign i 0
%rep 64
    %assign y i >> 3
    %assign d (i & 7) ^ y
    db 0x44 + (((d & 1) << 5 | (y & 1) << 4 | (d & 2) << 2 | (y & 2) << 1 | (d & 4) >> 1 | y >> 2) >> 1)
    %assign i i + 1
%endrep

; Sets up a kernel's registers from the list at eax, and leaves its first row in eax.
%macro open_list 0
    lea esi, [eax+SpanList.spans]
    mov ecx, [eax+SpanList.count]
    mov eax, [eax+SpanList.first_row]
    mov edi, [pitch]
    imul edi, eax
    add edi, [frame]
%endmacro

%macro save_registers 0
    push ebx
    push ecx
    push esi
    push edi
    push ebp
%endmacro

%macro restore_registers 0
    pop ebp
    pop edi
    pop esi
    pop ecx
    pop ebx
%endmacro

; In: eax = a span list, edx = the pixel, or bit 31 for a shadow.
routine draw_flat_spans
%ifdef VARIANT
    xchg eax, edx
%endif
    save_registers
    open_list
    test edx, edx
    js .shadow
    mov eax, edx
    call span_solid
    jmp .done
.shadow:
    call span_checker
.done:
    restore_registers
    ret

section .rodata.draw_shade_spans progbits alloc noexec nowrite align=1
whiten_kernels:
    dd draw_shade_spans.format_0, draw_shade_spans.format_1, draw_shade_spans.format_2, draw_shade_spans.format_3

; In: eax = a span list, edx = a palette index, or bit 31 to whiten.
routine draw_shade_spans
    save_registers
    open_list
    test edx, edx
    jns .shade
    cmp dword [dither], 0
    jne .dither
    movzx eax, byte [pixel_format]
    cmp eax, 3
    ja .shade
    jmp [whiten_kernels+eax*4]
%assign format 0
%rep 4
.format_%[format]:
    call span_whiten_%[format]
    jmp .done
    %assign format format + 1
%endrep
.dither:
    call span_dither_white
    jmp .done
.shade:
    mov eax, edx
    call span_shade
.done:
    restore_registers
    ret

; In: eax = the pixel. Its top half reaches every second pixel, and a count of 0 means 2^32 rows.
routine span_solid
    mov edx, eax
    shl edx, 16
    or eax, edx
.row:
    mov ebx, [esi+Span.x0]
    mov edx, [esi+Span.x1]
    sub edx, ebx
    jbe .next
    lea ebx, [edi+ebx*2]
    test bl, 2
    jz .pairs
    mov [ebx], ax                ; not counted, so the span ends one pixel late
    add ebx, 2
.pairs:
    sub edx, 2
    jb .last
    mov [ebx], eax
    add ebx, 4
    jmp .pairs
.last:
    test dl, 1
    jz .next
    mov [ebx], ax
.next:
    add esi, Span_size
    add edi, [pitch]
    dec ecx
    jnz .row
    ret

; In: eax = the first row. Blackens the pixels whose x + y is even, also in a reversed span.
routine span_checker
.row:
    mov ebx, [esi+Span.x0]
    mov edx, [esi+Span.x1]
    cmp ebx, edx
    jle .ordered
    xchg ebx, edx
.ordered:
    lea ebp, [ebx+eax]
    shr ebp, 1
    adc ebx, 0
    jmp .more
.pixel:
    mov word [edi+ebx*2], 0
    add ebx, 2
.more:
    cmp ebx, edx
    jl .pixel
    inc eax
    add esi, Span_size
    add edi, [pitch]
    dec ecx
    jnz .row
    ret

; In: al = the palette index. A reversed or hidden span reads below the reciprocals, and still gets one pixel.
routine span_shade
    begin_rows
    movzx ecx, al
.row:
    locate_span
    step_between Span.light0, Span.light1
    sar edx, 8
    mov ebx, [esi+Span.light0]
%ifdef RELINKED
    sub ebx, -0x80
%endif
    test ebp, ebp
    jle .last
    test edi, 2
    jz .more
    add ebx, edx
    mov ch, bh
    mov eax, [shade_table+ecx*4]
    mov [edi], ax
    add edi, 2
    dec ebp
    jmp .more
.pair:
    lea ebx, [ebx+edx*2]
    mov ch, bh
    mov eax, [shade_table+ecx*4]
    mov [edi], eax
    add edi, 4
.more:
    sub ebp, 2
    jge .pair
    test ebp, 1
    jz .next
.last:
    add ebx, edx
    mov ch, bh
    mov eax, [shade_table+ecx*4]
    mov [edi], ax
.next:
    end_rows Span_size, .row
    ret

; In: eax = the first row. Turns reversed spans round in the list, and writes the light's step into its own code.
routine span_dither_white
    begin_rows
    mov ecx, eax
.row:
    inc ecx
    and ecx, 7
    mov eax, [esi+Span.x1]
    cmp eax, [esi+Span.x0]
    jge .ordered
    xchg eax, [esi+Span.x0]
    mov [esi+Span.x1], eax
    mov eax, [esi+Span.light1]
    xchg eax, [esi+Span.light0]
    mov [esi+Span.light1], eax
.ordered:
    locate_span
    jz .next
    step_between Span.light0, Span.light1
    sar edx, 8
    mov [.pixel+3], dx
    mov ebx, [esi+Span.light0]
    continue_at 0x4d506d - 3 - 0x4d4fe2
.pixel:
    add bx, strict word 0x1234
    mov eax, edi
    shr eax, 1
    and eax, 7
    cmp bh, [dither_thresholds+eax+ecx*8]
    jb .skip
    or word [edi], -1
.skip:
    inc edi
    inc edi
    dec ebp
    jnz .pixel
.next:
    end_rows Span_size, .row
    ret

; Whitens the pixel at edi, whose colour is taken to be the low word of eax.
%macro whiten_pixel 0
    add ebx, [light_step]
    cmp bh, FAINTEST_WHITE
    jb %%skip
    and eax, MASK
    mov edx, eax
    mov ecx, eax
    shr eax, RED - 6
    shr edx, GREEN - 3
    shr ecx, BLUE
    and eax, 0x1c0
    and edx, 0x38
    and ecx, 7
    or eax, edx
    or eax, ecx
    movzx edx, bh
    not edx
    and edx, 0x1f
    shl edx, 11
    mov eax, [whiten_table+edx+eax*4]
    mov [edi], ax
%%skip:
    add edi, 2
    dec ebp
%endmacro

; The frame is read once in four pixels: the third and fourth take the colours that the first two had.
%macro whiten_kernel 5 ; name, mask, and the lowest of the three bits kept of red, green and blue
%assign MASK %2
%assign RED %3
%assign GREEN %4
%assign BLUE %5
routine %1
    begin_rows
.row:
    locate_span
    jle .next
    step_between Span.light0, Span.light1
    sar edx, 8
    mov [light_step], edx
    mov ebx, [esi+Span.light0]
.four:
    mov eax, [edi]
    mov [whiten_kept], eax
    whiten_pixel
    jz .next
    movzx eax, word [whiten_kept+2]
    whiten_pixel
    jz .next
    mov eax, [whiten_kept]
    whiten_pixel
    jz .next
    movzx eax, word [whiten_kept+2]
    whiten_pixel
    jnz .four
.next:
    end_rows Span_size, .row
    ret
%endmacro

whiten_kernel span_whiten_0, 0xe71c, 13, 8, 2
whiten_kernel span_whiten_1, 0xe738, 13, 8, 3
whiten_kernel span_whiten_2, 0xe38c, 13, 7, 1
whiten_kernel span_whiten_3, 0x739c, 12, 7, 2
