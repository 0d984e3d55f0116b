; The functions that read an integer from a string, in the "C" locale.
section code

; Reads the number for strtol(text, end, base), whose arguments lie above one more return address. eax gets its
; magnitude, edx is not zero if that needs over 32 bits, and ecx is 1 after a minus sign and otherwise 0.
private read_numeral
    push ebx
    push esi
    push edi
    push ebp
    push dword 0
%define is_negative dword [esp]
%define numeral_argument(n) argument(n, 6)
    mov esi, numeral_argument(1)
    mov ebx, numeral_argument(3)
    mov edi, esi ; the end of the digits so far
    xor eax, eax
    xor ebp, ebp
    cmp ebx, 1
    je .bad_base
    cmp ebx, 36
    ja .bad_base
.space:
    movzx ecx, byte [esi]
    inc esi
    cmp cl, ' '
    je .space
    lea edx, [ecx - `\t`]
    cmp edx, `\r` - `\t`
    jbe .space
    cmp cl, '+'
    je .prefix
    inc is_negative
    cmp cl, '-'
    je .prefix
    dec is_negative
    dec esi
.prefix:
    cmp byte [esi], '0'
    jne .decimal
    test ebx, ~16
    jnz .digit
    mov cl, [esi + 1]
    fold_case cl
    cmp cl, 'x'
    jne .octal
    lea edi, [esi + 1] ; if no digit follows, the number is that zero
    add esi, 2
    mov ebx, 16
.octal:
    test ebx, ebx
    jnz .digit
    mov ebx, 8
.decimal:
    test ebx, ebx
    jnz .digit
    mov ebx, 10
.digit:
    movzx ecx, byte [esi]
    fold_case cl
    sub ecx, '0'
    cmp ecx, 10
    jb .check
    sub ecx, 'a' - '0'
    cmp ecx, 26
    jae .end
    add ecx, 10
.check:
    cmp ecx, ebx
    jae .end
    mul ebx
    add eax, ecx
    adc edx, 0
    or ebp, edx
    inc esi
    mov edi, esi
    jmp .digit
.bad_base:
    mov dword [errno], EINVAL
.end:
    mov ecx, numeral_argument(2)
    test ecx, ecx
    jz .done
    mov [ecx], edi
.done:
    mov edx, ebp
    pop ecx
    pop ebp
    pop edi
    pop esi
    pop ebx
    ret

function strtol
    call read_numeral
    test edx, edx
    lea edx, [ecx + 0x7fffffff]
    jnz .out_of_range
    cmp eax, edx
    jbe apply_sign
.out_of_range:
    mov dword [errno], ERANGE
    mov eax, edx
    ret

function strtoul
    call read_numeral
    test edx, edx
    jz apply_sign
    mov dword [errno], ERANGE
    mov eax, -1
    ret

apply_sign:
    test ecx, ecx
    jz .done
    neg eax
.done:
    ret

function atoi, atol
    invoke strtol, argument(1, 2), 0, 10
    ret
