; The allocator. All its state is guest memory, so the same calls always give the same addresses.
;
; Blocks lie end to end from the start of the heap up to `heap_top`. Each is a multiple of 16 bytes long and starts with
; a header, as does the unused rest of the heap. A free block is merged with free neighbours or with that rest, and is
; otherwise on one of 32 lists, by its size.
struc block
    .size_before: resd 1 ; 0 for the first block
    .size: resd 1        ; with IN_USE added
    .next: resd 1        ; the next free block on its list; the caller's bytes start here
    .link: resd 1        ; the address of the pointer to this free block
endstruc
HEADER equ block.next
IN_USE equ 1
GRAIN equ 16
LISTS equ 32
MOST_TRIES equ 32 ; of free blocks that may be too small, so that no call takes long

section data
; The loader sets these three.
private heap_start
    dd 0
private heap_size
    dd 0
private heap_top
    dd 0
; From here up, nothing has ever been handed out, so all is zero.
private heap_untouched
    dd 0
; A bit for each list that may have a block.
private heap_filled_lists
    dd 0
private heap_lists
    times LISTS dd 0

section code
; Turns a block's size in ecx into the number of its list: one for each size below 256, then one for each power of two.
%macro choose_list 0
    cmp ecx, 256
    jae %%large
    shr ecx, 4
    jmp %%done
%%large:
    bsr ecx, ecx
    add ecx, 8
    cmp ecx, LISTS
    jb %%done
    mov ecx, LISTS - 1
%%done:
%endmacro

; Turns the bytes asked for, in esi, into a block's size, or else jumps to the label.
%macro round_to_block 1
    cmp esi, [heap_size]
    jae %1
    add esi, HEADER + GRAIN - 1
    and esi, -GRAIN
%endmacro

; Takes the free block at eax off its list. It changes eax and ecx.
private unlist_block
    mov ecx, [eax + block.link]
    mov eax, [eax + block.next]
    mov [ecx], eax
    test eax, eax
    jz .done
    mov [eax + block.link], ecx
.done:
    ret

; Frees the block at ebx, of edx bytes. It changes eax, ebx, ecx and edx.
private release_block
    mov [ebx + block.size], edx
    mov eax, ebx
    sub eax, [ebx + block.size_before]
    cmp eax, ebx
    je .look_after
    test byte [eax + block.size], IN_USE
    jnz .look_after
    mov ebx, eax
    add edx, [eax + block.size]
    call unlist_block
.look_after:
    lea eax, [ebx + edx]
    cmp eax, [heap_top]
    je .lower_top
    test byte [eax + block.size], IN_USE
    jnz .list
    add edx, [eax + block.size]
    call unlist_block
.list:
    mov [ebx + block.size], edx
    mov [ebx + edx + block.size_before], edx
    mov ecx, edx
    choose_list
    mov eax, 1
    shl eax, cl
    or [heap_filled_lists], eax
    lea ecx, [heap_lists + 4 * ecx]
    mov eax, [ecx]
    mov [ecx], ebx
    mov [ebx + block.link], ecx
    mov [ebx + block.next], eax
    test eax, eax
    jz .done
    lea ecx, [ebx + block.next]
    mov [eax + block.link], ecx
.done:
    ret
.lower_top:
    mov [heap_top], ebx
    ret

; Of the edx bytes at ebx, makes the first esi a block in use and frees the rest. eax gets the caller's address.
private use_block
    lea eax, [esi + IN_USE]
    mov [ebx + block.size], eax
    mov [ebx + esi + block.size_before], esi
    sub edx, esi
    jz .done
    push ebx
    add ebx, esi
    call release_block
    pop ebx
.done:
    lea eax, [ebx + HEADER]
    ret

; Makes the last block, or a new one, at ebx esi bytes long. eax gets the caller's address, or 0 if there is no room.
private use_top
    mov eax, [heap_start]
    add eax, [heap_size]
    sub eax, ebx
    cmp eax, esi
    jbe return_null
    lea eax, [ebx + esi]
    mov [heap_top], eax
    add eax, HEADER
    cmp eax, [heap_untouched]
    jbe .use
    mov [heap_untouched], eax
.use:
    mov edx, esi
    jmp use_block

; Finds the block at ebx and its size in edx for the caller's address in ebx. Anything but a block in use stops the run.
private check_block
    test ebx, GRAIN - 1
    jnz .damaged
    sub ebx, HEADER
    mov eax, [heap_top]
    sub eax, ebx
    jbe .damaged
    cmp ebx, [heap_start]
    jb .damaged
    mov edx, [ebx + block.size]
    sub edx, IN_USE
    jbe .damaged
    test edx, GRAIN - 1
    jnz .damaged
    cmp edx, eax
    ja .damaged
    cmp edx, [ebx + edx + block.size_before]
    jne .damaged
    ret
.damaged:
    ud2

allocator malloc
    push ebx
    push esi
    mov esi, argument(1, 2)
    round_to_block .no_room
    mov ecx, esi
    choose_list
    mov ebx, [heap_lists + 4 * ecx]
    mov edx, MOST_TRIES
.try:
    test ebx, ebx
    jz .try_larger
    cmp [ebx + block.size], esi
    jae .take
    mov ebx, [ebx + block.next]
    dec edx
    jnz .try
.try_larger:
    mov eax, -2
    shl eax, cl
    and eax, [heap_filled_lists]
    jz .grow
    bsf ecx, eax
    mov ebx, [heap_lists + 4 * ecx]
    test ebx, ebx
    jnz .take
    mov eax, 1
    shl eax, cl
    xor [heap_filled_lists], eax
    jmp .try_larger
.take:
    mov eax, ebx
    call unlist_block
    mov edx, [ebx + block.size]
    call use_block
    jmp .done
.grow:
    mov ebx, [heap_top]
    call use_top
    test eax, eax
    jnz .done
.no_room:
    mov dword [errno], ENOMEM
    xor eax, eax
.done:
    pop esi
    pop ebx
    ret

; The host's memory and a test's buffers lie outside the heap, and a routine may well be given them to free.
function free, _aligned_free, _ZdlPv, _ZdaPv, _ZdlPvj, _ZdaPvj, ??3@YAXPAX@Z, ??_V@YAXPAX@Z
    mov eax, argument(1, 0)
    sub eax, [heap_start]
    cmp eax, [heap_size]
    jae .done
    push ebx
    mov ebx, argument(1, 1)
    call check_block
    call release_block
    pop ebx
.done:
    ret

; It clears only what has been used before, so a large block costs nothing until the caller writes to it.
allocator calloc
    mov eax, argument(1, 0)
    mul dword argument(2, 0)
    jnc .allocate
    mov eax, -1
.allocate:
    push dword [heap_untouched]
    push eax
    call libc_malloc
    pop ecx
    pop edx
    test eax, eax
    jz .done
    sub edx, eax
    jbe .done
    cmp ecx, edx
    jbe .clear
    mov ecx, edx
.clear:
    invoke memset, eax, 0, ecx
.done:
    ret

allocator realloc
    push ebx
    push esi
    mov ebx, argument(1, 2)
    mov esi, argument(2, 2)
    test ebx, ebx
    jz .allocate
    call check_block
    test esi, esi
    jz .release
    round_to_block .move
    cmp edx, esi
    jae .keep
    lea eax, [ebx + edx]
    cmp eax, [heap_top]
    je .grow
    mov ecx, [eax + block.size]
    test cl, IN_USE
    jnz .move
    add edx, ecx
    cmp edx, esi
    jb .move
    call unlist_block
.keep:
    call use_block
    jmp .done
.grow:
    call use_top
    test eax, eax
    jnz .done
.move:
    invoke malloc, argument(2, 2)
    test eax, eax
    jz .done
    mov esi, eax
    mov ecx, [ebx + block.size]
    sub ecx, IN_USE + HEADER
    invoke memcpy, esi, argument(1, 3), ecx
.release:
    invoke free, argument(1, 2)
    mov eax, esi
    jmp .done
.allocate:
    invoke malloc, esi
.done:
    pop esi
    pop ebx
    ret

; It allocates enough for any start, and frees what is left over before and after.
allocator memalign, aligned_alloc
    push ebx
    push esi
    mov ecx, argument(1, 2)
    lea eax, [ecx - 1]
    test eax, ecx
    jnz .refuse
    mov esi, argument(2, 2)
    round_to_block .no_room
    cmp ecx, [heap_size]
    jae .no_room
    add ecx, esi
    invoke malloc, ecx
    test eax, eax
    jz .done
    lea ebx, [eax - HEADER]
    mov edx, [ebx + block.size]
    sub edx, IN_USE
    mov ecx, argument(1, 2)
    cmp ecx, GRAIN
    jbe .use
    dec ecx
    neg eax
    and eax, ecx
    jz .use
    sub edx, eax
    lea ecx, [ebx + eax]
    push ecx
    push edx
    add edx, IN_USE
    mov [ecx + block.size], edx
    mov edx, eax
    call release_block
    pop edx
    pop ebx
.use:
    call use_block
    jmp .done
.refuse:
    mov dword [errno], EINVAL
    jmp .fail
.no_room:
    mov dword [errno], ENOMEM
.fail:
    xor eax, eax
.done:
    pop esi
    pop ebx
    ret

allocator _aligned_malloc
    invoke memalign, argument(2, 1), argument(1, 0)
    ret

allocator posix_memalign
    mov eax, EINVAL
    cmp dword argument(2, 0), 4
    jb .done
    invoke memalign, argument(2, 1), argument(3, 0)
    mov ecx, eax
    mov eax, [errno]
    test ecx, ecx
    jz .done
    mov edx, argument(1, 0)
    mov [edx], ecx
    xor eax, eax
.done:
    ret

; C++'s `new`. It cannot throw here, so it stops the run when there is no room.
allocator _Znwj, _Znaj, ??2@YAPAXI@Z, ??_U@YAPAXI@Z
    invoke malloc, argument(1, 0)
    test eax, eax
    jz .no_room
    ret
.no_room:
    ud2
