; 16.16 vectors, and the routines whose divide faults have a documented address. All keep ebx, esi, edi and ebp.
%include "standin.inc"

extern vector_scale
CLOUD_ELEVATION equ 12000
X equ 0
Y equ 4
Z equ 8

placed sqrt_table
%ifdef VARIANT
    dd 0

routine build_sqrt_table
    mov dword [sqrt_table], square_roots
    ret
%else
    dd square_roots
%endif

section .rodata
one_half: dd 0.5

; The roots of floats, by the exponent's lowest bit and seven bits of mantissa. Half the exponent is added later.
square_roots:
%assign i 0
%rep 256
    %assign odd i >> 7
    %assign square (128 + (i & 127)) << (40 - odd)
    %assign root 1 << 24
    %rep 6
        %assign root (root + square / root) / 2
    %endrep
    dd ((62 + odd) << 23) + root
    %assign i i + 1
%endrep

; In: eax = a vector. Out: eax = its length, by the table and one Newton step.
routine vector_length_x87
    fldz
%assign axis X
%rep 3
    fild dword [eax+axis]
    fmul st0, st0
    faddp st1, st0
    %assign axis axis + 4
%endrep
    sub esp, 4
    fst dword [esp]
    movzx eax, byte [esp+3]
    movzx edx, byte [esp+2]
    shl eax, 23
    shl edx, 2
    add edx, [sqrt_table]
    add eax, [edx]
    mov [esp], eax
    fdiv dword [esp]
    fadd dword [esp]
    fmul dword [one_half]
    fistp dword [esp]
    pop eax
    ret

; In: eax = a vector, changed in place. 2^32 / length overflows for a length of 1 or 2.
routine vector_normalize
    push eax
    call vector_length_x87
    mov ecx, eax
    test eax, eax
    jnz .divide
    pop eax
    ret
.divide:
    mov edx, 1
    xor eax, eax
    continue_at 0x423c2e - 0x423bc0
    idiv ecx
    mov edx, eax
    pop eax
    jmp vector_scale

; In: eax = the output, and two directions on the stack. Finds where the arc between them crosses the elevation at
; which clouds begin: four halvings, then a linear step, which divides by zero if the ends have met.
routine cloud_clip_edge
    push ebx
    push esi
    push edi
    push ebp
    mov ebx, eax
    lea esi, [esp+20]            ; the lower end
    lea edi, [esp+32]
    mov eax, [esi+Z]
    cmp eax, [edi+Z]
    jle .ordered
    xchg esi, edi
.ordered:
    mov ebp, 4
.halve:
%assign axis X
%rep 3
    mov eax, [esi+axis]
    add eax, [edi+axis]
    mov [ebx+axis], eax
    %assign axis axis + 4
%endrep
    mov eax, ebx
    call vector_normalize
    mov edx, esi
    cmp dword [ebx+Z], CLOUD_ELEVATION
    jle .replace
    mov edx, edi
.replace:
%assign axis X
%rep 3
    mov eax, [ebx+axis]
    mov [edx+axis], eax
    %assign axis axis + 4
%endrep
    dec ebp
    jnz .halve
%assign axis X
%rep 3
    mov eax, [edi+axis]
    sub eax, [esi+axis]
    mov [ebx+axis], eax
    %assign axis axis + 4
%endrep
    mov ecx, eax
    mov eax, CLOUD_ELEVATION
    sub eax, [esi+Z]
    mov edx, eax
    shl eax, 16
    sar edx, 16
    continue_at 0x48de30 - 0x48dd80
    idiv ecx
    mov edx, eax
    mov eax, ebx
    call vector_scale
%assign axis X
%rep 3
    mov eax, [esi+axis]
    add [ebx+axis], eax
    %assign axis axis + 4
%endrep
    mov eax, ebx
    call vector_normalize
    pop ebp
    pop edi
    pop esi
    pop ebx
    ret 0x18

; Rounds st0 toward zero.
routine fpu_chop
    sub esp, 4
    fnstcw [esp]
    push dword [esp]
    or byte [esp+1], 0x0c
    fldcw [esp]
    frndint
    fldcw [esp+4]
    add esp, 8
    ret

; Pushes sqrt(1 - st0^2).
%macro other_leg 0
    fld st0
    fmul st0, st0
    fld1
    fsubrp st1, st0
    fsqrt
%endmacro

routine acos_x87
    other_leg
    fxch
    fpatan
    ret

routine asin_x87
    other_leg
    fpatan
    ret
