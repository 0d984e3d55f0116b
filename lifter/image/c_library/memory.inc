; The `mem` functions.
section code

; Programs for Windows rely on a memcpy that allows overlap.
function memcpy, memmove
    push esi
    push edi
    mov edi, argument(1, 2)
    mov esi, argument(2, 2)
    mov edx, argument(3, 2)
    mov eax, edi
    sub eax, esi
    cmp eax, edx
    jb .last_dword
    mov ecx, edx
    shr ecx, 2
    rep movsd
    mov ecx, edx
    and ecx, 3
    rep movsb
.done:
    mov eax, argument(1, 2)
    pop edi
    pop esi
    ret
.last_dword:
    cmp edx, 4
    jb .last_byte
    sub edx, 4
    mov eax, [esi + edx]
    mov [edi + edx], eax
    jmp .last_dword
.last_byte:
    test edx, edx
    jz .done
    dec edx
    mov al, [esi + edx]
    mov [edi + edx], al
    jmp .last_byte

function mempcpy, __mempcpy
    invoke memcpy, argument(1, 2), argument(2, 1), argument(3, 0)
    add eax, argument(3, 0)
    ret

function bcopy
    invoke memcpy, argument(2, 2), argument(1, 1), argument(3, 0)
    ret

function memccpy, _memccpy
    push esi
    mov eax, argument(1, 1)
    mov esi, argument(2, 1)
    mov ecx, argument(4, 1)
.next:
    test ecx, ecx
    jz .absent
    dec ecx
    mov dl, [esi]
    mov [eax], dl
    inc esi
    inc eax
    cmp dl, argument(3, 1)
    jne .next
    pop esi
    ret
.absent:
    xor eax, eax
    pop esi
    ret

function memset
    push edi
    mov edi, argument(1, 1)
    movzx eax, byte argument(2, 1)
    imul eax, eax, 0x01010101
    mov ecx, argument(3, 1)
    shr ecx, 2
    rep stosd
    mov ecx, argument(3, 1)
    and ecx, 3
    rep stosb
    mov eax, argument(1, 1)
    pop edi
    ret

function bzero, explicit_bzero
    invoke memset, argument(1, 2), 0, argument(2, 0)
    ret

; Makes eax -1 or 1, after a comparison of two bytes that differ.
%macro order_of_bytes 0
    sbb eax, eax
    or eax, 1
%endmacro

; Makes a capital in this byte register small.
%macro fold_case 1
    cmp %1, 'A'
    jb %%done
    cmp %1, 'Z'
    ja %%done
    add %1, 'a' - 'A'
%%done:
%endmacro

; The body of a comparison: its limit, whether it ends at a zero, and whether it ignores case.
%macro compare_bytes 3
    push esi
    push edi
    mov esi, argument(1, 2)
    mov edi, argument(2, 2)
    xor ecx, ecx
%%next:
    cmp ecx, %1
    je %%same
    mov al, [esi + ecx]
    mov dl, [edi + ecx]
    inc ecx
  %ifidn %3, ignore_case
    fold_case al
    fold_case dl
  %endif
    cmp al, dl
  %ifidn %2, end_at_zero
    jne %%differ
    test al, al
    jnz %%next
  %else
    je %%next
    jmp %%differ
  %endif
%%same:
    xor eax, eax
    jmp %%done
%%differ:
    order_of_bytes
%%done:
    pop edi
    pop esi
    ret
%endmacro

function memcmp, bcmp, __memcmpeq
    compare_bytes argument(3, 2), pass_zeros, heed_case

function _memicmp, memicmp
    compare_bytes argument(3, 2), pass_zeros, ignore_case
