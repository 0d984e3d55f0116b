#include "runtime/host_stack.hpp"

#include <exception>
#include <utility>

#include "runtime/host_memory.hpp"

#if defined(__SANITIZE_ADDRESS__)
#define PODLIFT_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define PODLIFT_ADDRESS_SANITIZER
#endif
#endif

#ifdef PODLIFT_ADDRESS_SANITIZER
#include <sanitizer/common_interface_defs.h>
#endif

#if defined(_WIN32) && defined(__x86_64__)

// Calls function(argument) with the stack pointer at bottom + size. Windows unwinds an exception only through frames
// that lie within the bounds in the thread's TEB, so those move too, as they do for a fiber. Wine also keeps a
// chain of handlers there, which must not lead to the earlier stack.
extern "C" void podlift_call_on_stack(void* argument, void (*function)(void*), char* bottom, std::size_t size);

asm(R"(
    .set podlift_teb_handlers, 0x0
    .set podlift_teb_stack_base, 0x8
    .set podlift_teb_stack_limit, 0x10
    .set podlift_teb_deallocation_stack, 0x1478
    .set podlift_home_area, 32

    .text
    .globl podlift_call_on_stack
    .def podlift_call_on_stack; .scl 2; .type 32; .endef
    .p2align 4
    .seh_proc podlift_call_on_stack
podlift_call_on_stack:
    push %rbp
    .seh_pushreg %rbp
    mov %rsp, %rbp
    .seh_setframe %rbp, 0
    .seh_endprologue
    pushq %gs:podlift_teb_handlers
    pushq %gs:podlift_teb_stack_base
    pushq %gs:podlift_teb_stack_limit
    pushq %gs:podlift_teb_deallocation_stack
    add %r8, %r9
    movq $-1, %gs:podlift_teb_handlers
    mov %r9, %gs:podlift_teb_stack_base
    mov %r8, %gs:podlift_teb_stack_limit
    mov %r8, %gs:podlift_teb_deallocation_stack
    lea -podlift_home_area(%r9), %rsp
    call *%rdx
    lea -32(%rbp), %rsp
    popq %gs:podlift_teb_deallocation_stack
    popq %gs:podlift_teb_stack_limit
    popq %gs:podlift_teb_stack_base
    popq %gs:podlift_teb_handlers
    lea (%rbp), %rsp
    pop %rbp
    ret
    .seh_endproc
)");

#elif defined(_WIN32)

#error "on Windows, a port needs x86-64"

#elif defined(__x86_64__) || defined(__aarch64__)

// Calls function(argument) with the stack pointer at bottom + size. The CFI lets a debugger find the earlier stack.
extern "C" [[gnu::visibility("hidden")]] void podlift_call_on_stack(void* argument, void (*function)(void*),
                                                                    char* bottom, std::size_t size);

#ifdef __APPLE__
#define PODLIFT_SWITCH_BEGIN ".text\n.globl _podlift_call_on_stack\n.p2align 4\n_podlift_call_on_stack:\n"
#define PODLIFT_SWITCH_END ""
#else
#define PODLIFT_SWITCH_BEGIN                                                            \
    ".pushsection .text\n.globl podlift_call_on_stack\n.hidden podlift_call_on_stack\n" \
    ".type podlift_call_on_stack, %function\n.p2align 4\npodlift_call_on_stack:\n"
#define PODLIFT_SWITCH_END ".size podlift_call_on_stack, . - podlift_call_on_stack\n.popsection\n"
#endif

#ifdef __x86_64__
asm(PODLIFT_SWITCH_BEGIN R"(
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    lea (%rdx, %rcx), %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
)" PODLIFT_SWITCH_END);
#else
asm(PODLIFT_SWITCH_BEGIN R"(
    .cfi_startproc
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    .cfi_def_cfa x29, 16
    .cfi_offset x30, -8
    .cfi_offset x29, -16
    add x2, x2, x3
    mov sp, x2
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], #16
    ret
    .cfi_endproc
)" PODLIFT_SWITCH_END);
#endif

#else

#include <ucontext.h>

// This way is slower: it makes system calls for the signal mask.
static void podlift_call_on_stack(void* argument, void (*function)(void*), char* bottom, std::size_t size) {
    // makecontext can pass only ints.
    static thread_local std::pair<void (*)(void*), void*> pending;
    pending = {function, argument};
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack.ss_sp = bottom;
    there.uc_stack.ss_size = size;
    there.uc_link = &here;
    makecontext(&there, +[] { pending.first(pending.second); }, 0);
    swapcontext(&here, &there);
}

#endif

namespace podlift {
namespace {

// AddressSanitizer cannot follow an exception on a larger stack.
constexpr std::size_t segment_size = 64 << 20;
// One routine's frame and all the host code that it calls must fit in this. A main thread usually has half as much.
constexpr std::size_t segment_margin = 16 << 20;
// The lowest part of the margin faults, so that host code which overruns it damages nothing.
constexpr std::size_t segment_guard = 1 << 20;

// One stay on a segment.
struct Excursion {
    void (*function)(void*);
    void* argument;
    std::exception_ptr thrown = nullptr;

    void run_on(char* segment) {
#ifdef PODLIFT_ADDRESS_SANITIZER
        void* moved_locals = nullptr;
        __sanitizer_start_switch_fiber(&moved_locals, segment, segment_size);
        podlift_call_on_stack(this, arrive_sanitized, segment, segment_size);
        __sanitizer_finish_switch_fiber(moved_locals, nullptr, nullptr);
#else
        podlift_call_on_stack(this, arrive, segment, segment_size);
#endif
    }

    // No exception may unwind from one stack to another.
    static void arrive(void* erased) {
        auto& self = *static_cast<Excursion*>(erased);
        try {
            self.function(self.argument);
        } catch (...) {
            self.thrown = std::current_exception();
        }
    }

#ifdef PODLIFT_ADDRESS_SANITIZER
    [[gnu::no_sanitize_address]] static void arrive_sanitized(void* erased) {
        const void* earlier_bottom = nullptr;
        std::size_t earlier_size = 0;
        __sanitizer_finish_switch_fiber(nullptr, &earlier_bottom, &earlier_size);
        arrive(erased);
        __sanitizer_start_switch_fiber(nullptr, earlier_bottom, earlier_size);
    }
#endif
};

} // namespace

HostStack::~HostStack() {
    // Host code on this stack has called exit(), which destroys static objects.
    if (holds_caller()) return;
    for (char* segment : segments_) host_memory::release(segment, segment_size);
}

void HostStack::forget_abandoned_runs() {
    if (segments_in_use_ == 0 || holds_caller()) return;
    segments_in_use_ = 0;
    room_ = {};
}

bool HostStack::holds_caller() const {
    for (const char* segment : segments_) {
        if (position() - reinterpret_cast<std::uintptr_t>(segment) < segment_size) return true;
    }
    return false;
}

bool HostStack::add_segment() {
    char* const segment = static_cast<char*>(host_memory::reserve(segment_size));
    if (segment == nullptr) return false;
    if (!host_memory::forbid(segment, segment_guard) ||
        !host_memory::commit(segment + segment_guard, segment_size - segment_guard)) {
        host_memory::release(segment, segment_size);
        return false;
    }
    segments_.push_back(segment);
    return true;
}

bool HostStack::run_on_next_segment(void (*function)(void*), void* argument) {
    if (segments_in_use_ == segments_.size() && !add_segment()) return false;
    const std::size_t number = segments_in_use_++;
    char* const segment = segments_[number];
    const Room room{reinterpret_cast<std::uintptr_t>(segment + segment_margin), segment_size - segment_margin};
    const Room earlier_room = std::exchange(room_, room);

    Excursion excursion{function, argument};
    excursion.run_on(segment);

    room_ = earlier_room;
    segments_in_use_ = number;
    if (excursion.thrown) std::rethrow_exception(excursion.thrown);
    return true;
}

} // namespace podlift
