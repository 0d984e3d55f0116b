; The `str` functions that measure, copy, compare and change strings. Letters are those of the "C" locale.
section code

function strlen
    mov ecx, argument(1, 0)
    xor eax, eax
.next:
    cmp byte [ecx + eax], 0
    je .done
    inc eax
    jmp .next
.done:
    ret

function strnlen
    mov ecx, argument(1, 0)
    xor eax, eax
.next:
    cmp eax, argument(2, 0)
    je .done
    cmp byte [ecx + eax], 0
    je .done
    inc eax
    jmp .next
.done:
    ret

function stpcpy, __stpcpy
    mov eax, argument(1, 0)
    mov ecx, argument(2, 0)
.next:
    mov dl, [ecx]
    mov [eax], dl
    test dl, dl
    jz .done
    inc eax
    inc ecx
    jmp .next
.done:
    ret

function strcpy
    invoke stpcpy, argument(1, 1), argument(2, 0)
    mov eax, argument(1, 0)
    ret

function stpncpy, __stpncpy
    push ebx
    invoke strnlen, argument(2, 2), argument(3, 1)
    mov ebx, eax
    invoke mempcpy, argument(1, 3), argument(2, 2), ebx
    mov ecx, argument(3, 1)
    sub ecx, ebx
    invoke memset, eax, 0, ecx
    pop ebx
    ret

function strncpy
    invoke stpncpy, argument(1, 2), argument(2, 1), argument(3, 0)
    mov eax, argument(1, 0)
    ret

function strcat
    invoke strlen, argument(1, 0)
    add eax, argument(1, 0)
    invoke stpcpy, eax, argument(2, 0)
    mov eax, argument(1, 0)
    ret

function strncat
    push ebx
    invoke strlen, argument(1, 1)
    mov ebx, eax
    add ebx, argument(1, 1)
    invoke strnlen, argument(2, 2), argument(3, 1)
    invoke mempcpy, ebx, argument(2, 2), eax
    mov byte [eax], 0
    mov eax, argument(1, 1)
    pop ebx
    ret

function strlcpy
    mov eax, argument(3, 0)
    test eax, eax
    jz .done
    dec eax
    invoke strnlen, argument(2, 1), eax
    invoke mempcpy, argument(1, 2), argument(2, 1), eax
    mov byte [eax], 0
.done:
    invoke strlen, argument(2, 0)
    ret

function strlcat
    push ebx
    invoke strnlen, argument(1, 2), argument(3, 1)
    mov ebx, eax
    add eax, argument(1, 1)
    mov ecx, argument(3, 1)
    sub ecx, ebx
    invoke strlcpy, eax, argument(2, 2), ecx
    add eax, ebx
    pop ebx
    ret

allocator strdup, _strdup, __strdup
    invoke strndup, argument(1, 1), -1
    ret

allocator strndup, __strndup
    push ebx
    invoke strnlen, argument(1, 2), argument(2, 1)
    mov ebx, eax
    inc eax
    invoke malloc, eax
    test eax, eax
    jz .done
    mov byte [eax + ebx], 0
    invoke memcpy, eax, argument(1, 2), ebx
.done:
    pop ebx
    ret

function strcmp
    compare_bytes -1, end_at_zero, heed_case

function strncmp
    compare_bytes argument(3, 2), end_at_zero, heed_case

function strcasecmp, _stricmp, _strcmpi, stricmp, strcmpi
    compare_bytes -1, end_at_zero, ignore_case

function strncasecmp, _strnicmp, strnicmp
    compare_bytes argument(3, 2), end_at_zero, ignore_case

; The body of a function that moves the 26 letters from the first to the second, in a character.
%macro move_letter 2
    mov eax, argument(1, 0)
    lea ecx, [eax - %1]
    cmp ecx, 26
    jae %%done
    add eax, %2 - %1
%%done:
    ret
%endmacro

function tolower
    move_letter 'A', 'a'

function toupper
    move_letter 'a', 'A'

; The body of a function that passes each character of a string through another function.
%macro map_string 1
    push esi
    mov esi, argument(1, 1)
%%next:
    movzx eax, byte [esi]
    test eax, eax
    jz %%done
    invoke %1, eax
    mov [esi], al
    inc esi
    jmp %%next
%%done:
    mov eax, argument(1, 1)
    pop esi
    ret
%endmacro

function _strlwr, strlwr
    map_string tolower

function _strupr, strupr
    map_string toupper

function _strrev, strrev
    invoke strlen, argument(1, 0)
    mov ecx, argument(1, 0)
    add eax, ecx
.next:
    dec eax
    cmp ecx, eax
    jae .done
    mov dl, [ecx]
    mov dh, [eax]
    mov [ecx], dh
    mov [eax], dl
    inc ecx
    jmp .next
.done:
    mov eax, argument(1, 0)
    ret

function _strset, strset
    invoke _strnset, argument(1, 2), argument(2, 1), -1
    ret

function _strnset, strnset
    invoke strnlen, argument(1, 1), argument(3, 0)
    invoke memset, argument(1, 2), argument(2, 1), eax
    ret
