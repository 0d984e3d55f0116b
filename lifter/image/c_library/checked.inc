; glibc's fortified functions and Microsoft's _s functions. Where those end the program, these come to a ud2.
section code

; The body of a fortified function: the plain one, and the numbers of the arguments that give its count and its room.
%macro check_count 3
    mov eax, argument(%2, 0)
    cmp eax, argument(%3, 0)
    ja %%overflow
    jmp libc_%1
%%overflow:
    ud2
%endmacro

; The same, where eax has the length of the string that the plain function will leave.
%macro check_length 2
    cmp eax, argument(%2, 0)
    jae %%overflow
    jmp libc_%1
%%overflow:
    ud2
%endmacro

function __memcpy_chk, __memmove_chk
    check_count memcpy, 3, 4

function __mempcpy_chk
    check_count mempcpy, 3, 4

function __memset_chk
    check_count memset, 3, 4

function __explicit_bzero_chk
    check_count bzero, 2, 3

function __strncpy_chk
    check_count strncpy, 3, 4

function __stpncpy_chk
    check_count stpncpy, 3, 4

function __strlcpy_chk
    check_count strlcpy, 3, 4

function __strlcat_chk
    check_count strlcat, 3, 4

function __strcpy_chk
    invoke strlen, argument(2, 0)
    check_length strcpy, 3

function __stpcpy_chk
    invoke strlen, argument(2, 0)
    check_length stpcpy, 3

function __strcat_chk
    invoke strlen, argument(2, 0)
    push eax
    invoke strlen, argument(1, 1)
    pop ecx
    add eax, ecx
    check_length strcat, 3

function __strncat_chk
    invoke strnlen, argument(2, 1), argument(3, 0)
    push eax
    invoke strlen, argument(1, 1)
    pop ecx
    add eax, ecx
    check_length strncat, 4

function memcpy_s, memmove_s
    mov eax, argument(4, 0)
    cmp eax, argument(2, 0)
    ja .overflow
    invoke memcpy, argument(1, 2), argument(3, 1), eax
    xor eax, eax
    ret
.overflow:
    ud2

function strcpy_s
    invoke __strcpy_chk, argument(1, 2), argument(3, 1), argument(2, 0)
    xor eax, eax
    ret

function strcat_s
    invoke __strcat_chk, argument(1, 2), argument(3, 1), argument(2, 0)
    xor eax, eax
    ret

TRUNCATE equ -1
STRUNCATE equ 80

function strncpy_s
    invoke strnlen, argument(3, 1), argument(4, 0)
    cmp eax, argument(2, 0)
    jb .copy
    cmp dword argument(4, 0), TRUNCATE
    jne .overflow
    cmp dword argument(2, 0), 0
    je .overflow
    invoke strlcpy, argument(1, 2), argument(3, 1), argument(2, 0)
    mov eax, STRUNCATE
    ret
.copy:
    invoke mempcpy, argument(1, 2), argument(3, 1), eax
    mov byte [eax], 0
    xor eax, eax
    ret
.overflow:
    ud2

function strncat_s
    invoke strnlen, argument(1, 1), argument(2, 0)
    mov ecx, argument(2, 0)
    sub ecx, eax
    add eax, argument(1, 0)
    invoke strncpy_s, eax, ecx, argument(3, 1), argument(4, 0)
    ret
