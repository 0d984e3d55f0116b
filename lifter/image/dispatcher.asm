; Takes a divide error along the chain of handlers at fs:[0], with the EXCEPTION_RECORD and the CONTEXT of winnt.h.
; An engine comes here in place of the division, with all registers as they were, and two cells of the thread set.
bits 32
org 0xfd210000

; runtime/thread_cells.hpp and runtime/exceptions.hpp have these too.
EXCEPTION_CODE equ 0x800
EXCEPTION_ADDRESS equ 0x804
RESUME_ADDRESS equ 0x808
UNHANDLED equ 0xfd211000

CONTEXT_SIZE equ 0x2cc
CONTEXT_FLOAT_SAVE equ 0x1c
CONTEXT_EDI equ 0x9c
CONTEXT_EIP equ 0xb8
CONTEXT_ESP equ 0xc4
EXTENDED_REGISTERS_SIZE equ 0x200
FULL_WITH_FLOATING_POINT equ 0x1000f
CONTINUE_SEARCH equ 1

; ebp points to the context, and these lie below it.
RECORD equ -80
RECORD_ADDRESS equ RECORD + 12
CURRENT_FRAME equ RECORD - 4

; The context is pushed from its end, so that the flags go straight to their place before anything changes them.
dispatch:
    lea esp, [esp - EXTENDED_REGISTERS_SIZE]
    push 0x2b                       ; ss
    push eax                        ; the place of esp
    pushfd
    push 0x23                       ; cs
    push dword [fs:EXCEPTION_ADDRESS]
    push ebp
    push eax
    push ecx
    push edx
    push ebx
    push esi
    push edi
    xor eax, eax
    mov ax, ds
    push eax
    mov ax, es
    push eax
    mov ax, fs
    push eax
    mov ax, gs
    push eax
    push 0                          ; Cr0NpxState
    sub esp, 108
    fnsave [esp]
    frstor [esp]
    times 6 push 0                  ; the debug registers
    push FULL_WITH_FLOATING_POINT
    mov ebp, esp
    lea eax, [ebp + CONTEXT_SIZE]
    mov [ebp + CONTEXT_ESP], eax

    sub esp, 15 * 4                 ; the record's parameters
    push 0                          ; their number
    push dword [fs:EXCEPTION_ADDRESS]
    push 0                          ; no nested record
    push 0                          ; it can be continued
    push dword [fs:EXCEPTION_CODE]
    mov eax, [fs:0]

next_frame:
    push eax
    cmp eax, -1
    je unhandled
    cld
    lea ecx, [ebp + RECORD]
    push esp                        ; the dispatcher's context
    push ebp
    push eax
    push ecx
    jmp call_handler

    times 0x100 - ($ - $$) int3
call_handler:
    call [eax + 4]
    lea esp, [ebp + CURRENT_FRAME]  ; A handler may or may not pop its arguments.
    mov ecx, [ebp + CONTEXT_EIP]
    test eax, eax
    jz resume
    cmp eax, CONTINUE_SEARCH
    pop eax
    mov eax, [eax]
    je next_frame

unhandled:
    mov ecx, [ebp + RECORD_ADDRESS]
    mov [fs:EXCEPTION_ADDRESS], ecx
    mov ecx, UNHANDLED

resume:
    mov [fs:RESUME_ADDRESS], ecx
    frstor [ebp + CONTEXT_FLOAT_SAVE]
    lea esp, [ebp + CONTEXT_EDI]
    pop edi
    pop esi
    pop ebx
    pop edx
    pop ecx
    pop eax
    pop ebp
    lea esp, [esp + 8]              ; eip and cs
    popfd
    mov esp, [esp]
    jmp go_on

    times 0x200 - ($ - $$) int3
go_on:
    jmp [fs:RESUME_ADDRESS]
    times 0x1000 - ($ - $$) int3
