; Turn the weights that walk_perspective_edge left in the texture slots into u and v.
; In: esi = one end of the first span, ecx = rows, eax = the slot's value at the edge's top,
;     edx = the change in u, ebx = the change in v. Keeps ebp.
%include "standin.inc"

%macro edge_texture 3 ; name, whether u changes, whether v does
routine %1
    sub esp, 8
%if %2
    mov [esp], edx
    fild dword [esp]
%endif
%if %3
    mov [esp], ebx
    fild dword [esp]
%endif
.row:
    mov edi, eax
%if %2
    fild dword [esi+Span.u0]
    %assign U_CHANGE 1 + %3
    fmul st0, st%[U_CHANGE]
    fadd qword [edge_rounder_doubling]
    fstp qword [esp]
    add di, [esp]
%endif
%if %3
    fild dword [esi+Span.u0]
    fmul st0, st1
    fadd qword [edge_rounder]
    fstp qword [esp]
    mov edx, [esp]
    shl edx, 17
    add edi, edx
%endif
    mov [esi+Span.u0], edi
    add esi, Span_size
    dec ecx
    jnz .row
%rep %2 + %3
    fstp st0
%endrep
    add esp, 8
    ret
%endmacro

edge_texture edge_texture_a, 1, 0
edge_texture edge_texture_b, 0, 1
edge_texture edge_texture_c, 1, 1
