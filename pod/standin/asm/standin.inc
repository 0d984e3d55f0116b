; What the assembly sources share. Kernels clobber every register unless they say otherwise.
bits 32

; Starts a routine in a section of its own, which placement.txt gives an address.
%macro routine 1
section .text.%1 progbits alloc exec nowrite align=1
global %1
%1:
%endmacro

; Starts the value of a global that placement.txt names. The linker defines the symbol.
%macro placed 1
section .data.%1 progbits alloc noexec write align=1
%endmacro

; Goes on at this offset from the routine's entry, where an instruction's address or a size is documented.
%macro continue_at 1
    jmp short %%there
    times %1 - ($ - $$) int3
%%there:
%endmacro

; One row of a polygon. u, v and the light are 8.8, and x1 is exclusive.
struc Span
    .x0: resd 1
    .u0: resw 1
    .v0: resw 1
    .light0: resd 1
    .depth0: resd 1
    .x1: resd 1
    .u1: resw 1
    .v1: resw 1
    .light1: resd 1
    .depth1: resd 1
endstruc

; One row of a triangle. u, v and the light are 16.16.
struc Row
    .x0: resd 1
    .u: resd 1
    .v: resd 1
    .light: resd 1
    .x1: resd 1
endstruc

struc SpanList
    .first_row: resd 1
    .count: resd 1
    .spans:
endstruc

common rows_left 4:4
common row_start 4:4
common span_end 4:4

; A kernel's loop over its rows: ecx counts them, esi is the record and edi the start of the first row.
%macro begin_rows 0
    mov [rows_left], ecx
    mov [row_start], edi
%endmacro

%macro end_rows 2 ; the size of a record, the loop's label
    add esi, %1
    mov edi, [pitch]
    add [row_start], edi
    dec dword [rows_left]
    jnz %2
%endmacro

; Sets edi and span_end to the addresses of the record's ends, and ebp to its width. Changes no flag after the width.
%macro locate_span 0
    mov edi, [row_start]
    mov ebp, [esi+Span.x1]
    lea ebp, [edi+ebp*2]
    mov [span_end], ebp
    mov ebp, [esi+Span.x0]
    lea edi, [edi+ebp*2]
    neg ebp
    add ebp, [esi+Span.x1]
%endmacro

; edx = the step per pixel, with 8 more bits of fraction, between two 16-bit fields of the record. ebp is the width.
%macro step_between 2
    movzx eax, word [esi+%2]
    movzx edx, word [esi+%1]
    sub eax, edx
    shl eax, 9
    imul dword [reciprocals+ebp*4]
%endmacro
