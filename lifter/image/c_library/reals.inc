; The functions of real numbers that have only one right answer.
section code

; Fields of the x87's control word.
ROUNDING equ 0xc00
DOWN equ 0x400
UP equ 0x800
TOWARD_ZERO equ 0xc00
PRECISION equ 0x300
SINGLE equ 0
DOUBLE equ 0x200
; The bits of its status word that a comparison sets for less, equal and unordered.
NOT_ABOVE equ 0x4500

; Runs an instruction with one field of the control word set. It changes eax, and needs a free dword at esp.
%macro with_control 3+
    fnstcw [esp]
    movzx eax, word [esp]
    and eax, ~%1
    or eax, %2
    mov [esp + 2], ax
    fldcw [esp + 2]
    %3
    fldcw [esp]
%endmacro

; Pops st0 into edx:eax.
function _ftol, _ftol2, _ftol2_sse
    sub esp, 12
    with_control ROUNDING, TOWARD_ZERO, fistp qword [esp + 4]
    mov eax, [esp + 4]
    mov edx, [esp + 8]
    add esp, 12
    ret

; The body of a function that rounds an argument of this size to a whole number, in this direction.
%macro round_argument 2
    fld %1 argument(1, 0)
    sub esp, 4
    with_control ROUNDING, %2, frndint
    add esp, 4
    ret
%endmacro

function floor
    round_argument qword, DOWN
function floorf
    round_argument dword, DOWN
function ceil
    round_argument qword, UP
function ceilf
    round_argument dword, UP
function trunc
    round_argument qword, TOWARD_ZERO
function truncf
    round_argument dword, TOWARD_ZERO

function fabs
    fld qword argument(1, 0)
    fabs
    ret

function fabsf
    fld dword argument(1, 0)
    fabs
    ret

; The body of a square root of st0. It rounds to this precision at once, since rounding twice can be wrong.
%macro square_root 1
    fldz
    fucomp st1
    fnstsw ax
    test eax, NOT_ABOVE
    jnz %%root
    mov dword [errno], EDOM
%%root:
    sub esp, 4
    with_control PRECISION, %1, fsqrt
    add esp, 4
    ret
%endmacro

function sqrt
    fld qword argument(1, 0)
function _CIsqrt
    square_root DOUBLE

function sqrtf
    fld dword argument(1, 0)
    square_root SINGLE
