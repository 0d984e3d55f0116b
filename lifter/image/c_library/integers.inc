; Functions of integers, and the helpers that compilers call for 64-bit arithmetic.
section code

function abs, labs
    mov eax, argument(1, 0)
    cdq
    xor eax, edx
    sub eax, edx
    ret

; Negates the number in these two places, the high dword first.
%macro negate 2
    neg %1
    neg %2
    sbb %1, 0
%endmacro

function llabs, _abs64, imaxabs
    mov eax, argument(1, 0)
    mov edx, argument(2, 0)
    test edx, edx
    jns .done
    negate edx, eax
.done:
    ret

; Divides edx:eax by ecx:ebx, leaving the quotient in edx:eax and the remainder in edi:esi.
private divide_unsigned
    xor edi, edi
    test ecx, ecx
    jnz .wide
    mov esi, eax
    mov eax, edx
    xor edx, edx
    div ebx
    xchg eax, esi
    div ebx
    xchg edx, esi
    ret
; The quotient then fits a dword, so the high dword starts the remainder, and 32 steps of long division follow.
.wide:
    mov esi, edx
    mov edx, 32
.step:
    add eax, eax
    adc esi, esi
    adc edi, edi
    sub esi, ebx
    sbb edi, ecx
    inc eax
    jnc .next
    dec eax
    add esi, ebx
    adc edi, ecx
.next:
    dec edx
    jnz .step
    ret

; The same with signs. The quotient is rounded toward zero.
private divide_signed
    push edx
    push edx
    xor [esp], ecx
    test edx, edx
    jns .divisor
    negate edx, eax
.divisor:
    test ecx, ecx
    jns .divide
    negate ecx, ebx
.divide:
    call divide_unsigned
    pop ecx
    test ecx, ecx
    jns .remainder
    negate edx, eax
.remainder:
    pop ecx
    test ecx, ecx
    jns .done
    negate edi, esi
.done:
    ret

; The body of a helper: its division, what it gives, and the bytes that it pops.
%macro division 3
    push ebx
    push esi
    push edi
    mov eax, argument(1, 3)
    mov edx, argument(2, 3)
    mov ebx, argument(3, 3)
    mov ecx, argument(4, 3)
    call %1
  %ifidn %2, remainder
    mov eax, esi
    mov edx, edi
  %elifidn %2, both
    mov ecx, argument(5, 3)
    test ecx, ecx
    jz %%done
    mov [ecx], esi
    mov [ecx + 4], edi
%%done:
  %endif
    pop edi
    pop esi
    pop ebx
  %if %3 == 0
    ret
  %else
    ret %3
  %endif
%endmacro

function __udivdi3
    division divide_unsigned, quotient, 0
function __umoddi3
    division divide_unsigned, remainder, 0
function __udivmoddi4
    division divide_unsigned, both, 0
function __divdi3
    division divide_signed, quotient, 0
function __moddi3
    division divide_signed, remainder, 0
function __divmoddi4
    division divide_signed, both, 0
function _aulldiv
    division divide_unsigned, quotient, 16
function _aullrem
    division divide_unsigned, remainder, 16
function _alldiv
    division divide_signed, quotient, 16
function _allrem
    division divide_signed, remainder, 16

function _allmul
    mov ecx, argument(1, 0)
    imul ecx, argument(4, 0)
    mov eax, argument(2, 0)
    imul eax, argument(3, 0)
    add ecx, eax
    mov eax, argument(1, 0)
    mul dword argument(3, 0)
    add edx, ecx
    ret 16
