; The coverage mask has one bit for each pixel drawn, the leftmost in a dword's top bit.
; In: esi = records, ecx = their count, edi = the mask's row for the first. Out: eax = 0 if all were hidden.
; Keeps ebp.
%include "standin.inc"

MASK_PITCH equ 0x50

%macro coverage_loop 2 ; the size of a record, and whether to mark
    push ebp
    push 0
    mov [rows_left], ecx
%%row:
    push edi
    xor ebp, ebp                 ; the span's bits that were clear
    mov ecx, [esi+Span.x0]
    mov edx, [esi+Span.x1]
    sub edx, ecx
    jle %%tested
    mov eax, ecx
    sar eax, 5
    lea edi, [edi+eax*4]
    and ecx, 31
%%dword:
    mov eax, [top_bits+edx*4]
    shr eax, cl
    mov ebx, [edi]
%if %2
    or [edi], eax
%endif
    not ebx
    and ebx, eax
    or ebp, ebx
    add edi, 4
    add edx, ecx
    xor ecx, ecx
    sub edx, 32
    jg %%dword
%%tested:
    pop edi
    or [esp], ebp
%if %2
    test ebp, ebp
    jnz %%shown
    mov [esi+Span.x1], ebp
%%shown:
%endif
    add esi, %1
    add edi, MASK_PITCH
    dec dword [rows_left]
    jnz %%row
    pop eax
    pop ebp
%endmacro

routine coverage_mark_spans
    coverage_loop Span_size, 1
    ret

; The filler takes its steps from the middle row, so that one keeps its end.
routine coverage_mark_spans_at
    mov eax, ecx
    shr eax, 1
    imul eax, Row_size
    add eax, esi
    mov [middle_ends], eax
    mov eax, [eax+Row.x1]
    mov [middle_ends+4], eax
    coverage_loop Row_size, 1
    mov ecx, [middle_ends]
    mov edx, [middle_ends+4]
    mov [ecx+Row.x1], edx
    ret

; Tests each span against the row below its own.
routine coverage_test_spans
    add edi, MASK_PITCH
    coverage_loop Span_size, 0
    ret

; Blacks each 8 pixels of which one is uncovered, and empties the mask.
; In: esi = the mask, edi = the frame, ecx = its rows, edx = its width in dwords of the mask. Keeps no register.
routine clear_uncovered
    begin_rows
.row:
    mov edi, [row_start]
    xor ebx, ebx
    xor ebp, ebp
.dword:
    mov eax, [esi+ebx*4]
    mov [esi+ebx*4], ebp
%rep 4
    %push eight_pixels
    rol eax, 8
    cmp al, 0xff
    je %$covered
    mov [edi], ebp
    mov [edi+4], ebp
    mov [edi+8], ebp
    mov [edi+12], ebp
%$covered:
    add edi, 16
    %pop
%endrep
    inc ebx
    cmp ebx, edx
    jb .dword
    end_rows MASK_PITCH, .row
    ret
