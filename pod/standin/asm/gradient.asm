; The kernels of triangles, whose steps across are the same on every row and ride one carry chain.
; In: eax = u's fractional step over the light's, ecx = v's fractional step over u's whole step,
;     edx = the row count over v's whole step, ebx = the page, esi = rows, edi = the start of the first row.
; In the loops ebx, eax and cl hold the position in the same layout.
%include "standin.inc"

struc Steps
    .middle: resd 1
    .low: resd 1
    .high: resd 1
endstruc
%define SINGLE affine_steps
%define DOUBLE affine_steps + Steps_size
%define PAGE affine_steps + 2 * Steps_size

%macro step 1
    add ebx, [%1+Steps.low]
    adc eax, [%1+Steps.middle]
%if CLOUD
    mov ah, [%1+Steps.high]      ; stays in ah, and so joins the next adc
    adc cl, ah
%else
    adc cl, [%1+Steps.high]
%endif
%endmacro

%macro store_texel 2
    mov ch, al
    mov dl, [ecx]
%if KEYED
    test dl, dl
    jz %%clear
%endif
    mov ebp, [shade_table+edx*4]
    mov [%2], %1
%%clear:
%endmacro

%macro triangle_kernel 3
%assign KEYED %2
%assign CLOUD %3
routine %1
    and eax, ~0x10000
    and ecx, ~0x10000
    mov [SINGLE+Steps.low], eax
    mov [SINGLE+Steps.middle], ecx
    mov [SINGLE+Steps.high], dl
    add eax, eax
    adc ecx, ecx
    adc dl, dl
    mov [DOUBLE+Steps.low], eax
    mov [DOUBLE+Steps.middle], ecx
    mov [DOUBLE+Steps.high], dl
    mov [PAGE], ebx
    shr edx, 16
    jz .done
    mov ecx, edx
    begin_rows
.row:
    locate_span
%if CLOUD
    test ebp, ebp                ; the width alone decides, so a row is drawn even if x1 - x0 overflows
%endif
    jle .next
    mov ebx, [esi+Row.u-2]
    mov bx, [esi+Row.light+1]
    mov eax, [esi+Row.v-2]
    mov ax, [esi+Row.u+2]
    mov ecx, [PAGE]
    mov cl, [esi+Row.v+2]
    xor edx, edx
%if !KEYED
    cmp ebp, 5
    jg .lead_in
%endif
.narrow:
    mov dh, bh
    store_texel bp, edi
    step SINGLE
    add edi, 2
    cmp edi, [span_end]
    jb .narrow
%if !KEYED
    jmp .next
.single:
    store_texel bp, edi
    step SINGLE
    add edi, 2
.lead_in:
    mov dh, bh
    test edi, 6
    jnz .single
    jmp .more
.four:
    mov dh, bh
    store_texel ebp, edi-8
    step DOUBLE
    store_texel ebp, edi-4
    step DOUBLE
.more:
    add edi, 8
    cmp edi, [span_end]
    jbe .four
    test byte [span_end], 4
    jz .last
    store_texel ebp, edi-8
    step SINGLE
    add edi, 4
.last:
    test byte [span_end], 2
    jz .next
    store_texel bp, edi-8
%endif
.next:
    end_rows Row_size, .row
.done:
%if CLOUD
    continue_at 502 - 1
%endif
    ret
%endmacro

triangle_kernel span_cloud, 0, 1
triangle_kernel span_gradient, 0, 0
triangle_kernel span_gradient_keyed, 1, 0
