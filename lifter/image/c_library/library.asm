; podlift's own bodies for the plain parts of the C library. They are lifted like the binary's code, so they use only
; a Pentium's instructions, read nothing beyond what C lets them, and leave their stack arguments alone.
;
; The output is a header, a directory of names, the code and the data. c_library.cpp reads it.
bits 32

CODE equ 0xfd1f0000
DATA equ 0xfd1f8000

section header start=0
section directory follows=header align=1
section code follows=directory align=1 vstart=CODE
section data follows=code align=1 vstart=DATA

; Lists a name for this place: its address, its kind, and its text with a zero at the end.
%macro list_name 2
%%place equ $
    [section directory]
    dd %%place
    db %1, %str(%2), 0
    __?SECT?__
%endmacro

; Starts the body of the imports with these names. Other code knows it as libc_ and the first name.
%macro body_of 1-*
libc_%1:
  %rep %0
    list_name BODY_KIND, %1
    %rotate 1
  %endrep
%endmacro

%macro function 1+
  %define BODY_KIND 'F'
    body_of %1
%endmacro

; A function that needs the heap.
%macro allocator 1+
  %define BODY_KIND 'A'
    body_of %1
%endmacro

%macro variable 1+
  %define BODY_KIND 'V'
    body_of %1
%endmacro

; Code or data that no import stands for.
%macro private 1
%1:
    list_name 'P', %1
%endmacro

; Argument n, from 1, when `pushed` dwords lie below the return address.
%define argument(n, pushed) [esp + 4 * (n) + 4 * (pushed)]

; Calls a function with the C convention. An argument that is on the stack must allow for the pushes before it.
%macro invoke 1-*
  %rep %0 - 1
    %rotate -1
    push dword %1
  %endrep
    %rotate -1
    call libc_%1
    add esp, 4 * (%0 - 1)
%endmacro

; These are the same on Windows and Linux.
ENOMEM equ 12
EINVAL equ 22
EDOM equ 33
ERANGE equ 34

section data
variable _adjust_fdiv
    dd 0
variable __mb_cur_max
    dd 1
private errno
    dd 0

section code
function _errno, __errno_location
    mov eax, errno
    ret

function __p___mb_cur_max
    mov eax, libc___mb_cur_max
    ret

function ___mb_cur_max_func, __ctype_get_mb_cur_max
    mov eax, [libc___mb_cur_max]
    ret

%include "memory.inc"
%include "strings.inc"
%include "searches.inc"
%include "checked.inc"
%include "heap.inc"
%include "integers.inc"
%include "numerals.inc"
%include "reals.inc"

section code
code_size equ $ - $$
section directory
directory_size equ $ - $$
section header
    dd directory_size, code_size, CODE, DATA
