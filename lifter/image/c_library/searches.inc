; The `mem` and `str` functions that search and split.
section data
private rest_of_tokens
    dd 0

section code
function memchr
    mov eax, argument(1, 0)
    mov dl, argument(2, 0)
    mov ecx, argument(3, 0)
.next:
    test ecx, ecx
    jz return_null
    cmp [eax], dl
    je .found
    inc eax
    dec ecx
    jmp .next
.found:
    ret

return_null:
    xor eax, eax
    ret

function rawmemchr, __rawmemchr
    invoke memchr, argument(1, 2), argument(2, 1), -1
    ret

function memrchr
    mov eax, argument(1, 0)
    mov dl, argument(2, 0)
    add eax, argument(3, 0)
.next:
    cmp eax, argument(1, 0)
    je return_null
    dec eax
    cmp [eax], dl
    jne .next
    ret

function memmem
    push esi
    push edi
    mov esi, argument(1, 2)
    mov edi, argument(2, 2)
.next:
    xor eax, eax
    cmp edi, argument(4, 2)
    jb .done
    invoke memcmp, esi, argument(3, 3), argument(4, 2)
    inc esi
    dec edi
    test eax, eax
    jnz .next
    lea eax, [esi - 1]
.done:
    pop edi
    pop esi
    ret

function strchrnul
    mov eax, argument(1, 0)
    mov dl, argument(2, 0)
.next:
    cmp [eax], dl
    je .done
    cmp byte [eax], 0
    je .done
    inc eax
    jmp .next
.done:
    ret

function strchr, index
    invoke strchrnul, argument(1, 1), argument(2, 0)
    mov dl, argument(2, 0)
    cmp [eax], dl
    jne return_null
    ret

function strrchr, rindex
    invoke strlen, argument(1, 0)
    inc eax
    invoke memrchr, argument(1, 2), argument(2, 1), eax
    ret

; The body of a search for a string, with the function that compares its length in bytes.
%macro find_string 1
    push esi
    push edi
    mov esi, argument(1, 2)
    invoke strlen, argument(2, 2)
    mov edi, eax
%%next:
    invoke %1, esi, argument(2, 3), edi
    test eax, eax
    mov eax, esi
    jz %%done
    inc esi
    cmp byte [eax], 0
    jne %%next
    xor eax, eax
%%done:
    pop edi
    pop esi
    ret
%endmacro

function strstr
    find_string strncmp

function strcasestr
    find_string strncasecmp

function strspn
    mov eax, argument(1, 0)
.next:
    mov ecx, argument(2, 0)
.next_in_set:
    mov dl, [ecx]
    test dl, dl
    jz .done
    inc ecx
    cmp [eax], dl
    jne .next_in_set
    inc eax
    jmp .next
.done:
    sub eax, argument(1, 0)
    ret

; The zero that ends the set stops the search at the end of the string.
function strcspn
    mov eax, argument(1, 0)
.next:
    mov ecx, argument(2, 0)
.next_in_set:
    mov dl, [ecx]
    cmp [eax], dl
    je .done
    inc ecx
    test dl, dl
    jnz .next_in_set
    inc eax
    jmp .next
.done:
    sub eax, argument(1, 0)
    ret

function strpbrk
    invoke strcspn, argument(1, 1), argument(2, 0)
    add eax, argument(1, 0)
    cmp byte [eax], 0
    je return_null
    ret

function strtok
    invoke strtok_r, argument(1, 2), argument(2, 1), rest_of_tokens
    ret

function strtok_r, __strtok_r, strtok_s
    push esi
    mov esi, argument(1, 1)
    test esi, esi
    jnz .skip_separators
    mov esi, argument(3, 1)
    mov esi, [esi]
.skip_separators:
    invoke strspn, esi, argument(2, 1)
    add esi, eax
    invoke strcspn, esi, argument(2, 1)
    lea ecx, [esi + eax]
    test eax, eax
    jz .done
    mov eax, esi
    cmp byte [ecx], 0
    je .done
    mov byte [ecx], 0
    inc ecx
.done:
    mov edx, argument(3, 1)
    mov [edx], ecx
    pop esi
    ret

function strsep, __strsep_g
    mov eax, argument(1, 0)
    cmp dword [eax], 0
    je return_null
    invoke strpbrk, [eax], argument(2, 0)
    mov ecx, eax
    test ecx, ecx
    jz .done
    mov byte [ecx], 0
    inc ecx
.done:
    mov edx, argument(1, 0)
    mov eax, [edx]
    mov [edx], ecx
    ret
