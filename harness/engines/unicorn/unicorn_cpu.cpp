#include "harness/engines/unicorn/unicorn_cpu.hpp"

#include <unicorn/unicorn.h>

#include <iterator>
#include <utility>

#include "harness/engines/exceptions.hpp"
#include "harness/engines/system_page.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

constexpr int general_ids[] = {UC_X86_REG_EAX, UC_X86_REG_ECX, UC_X86_REG_EDX, UC_X86_REG_EBX,
                               UC_X86_REG_ESP, UC_X86_REG_EBP, UC_X86_REG_ESI, UC_X86_REG_EDI};

void check(uc_err error) {
    if (error != UC_ERR_OK) throw Error("Unicorn failed: {}", uc_strerror(error));
}

void on_interrupt(uc_engine* engine, u32 vector, void* fault) {
    *static_cast<std::optional<Outcome>*>(fault) = Outcome{reason_of_vector(vector)};
    uc_emu_stop(engine);
}

void on_translation(uc_engine*, uc_tb* block, uc_tb*, void* translated) {
    constexpr u64 cost_of_a_block = 4;
    *static_cast<u64*>(translated) += block->icount + cost_of_a_block;
}

void on_read(uc_engine*, uc_mem_type, u64, int, i64, void*) {}

bool on_refused_access(uc_engine*, uc_mem_type, u64 address, int, i64, void* context) {
    auto& fault = *static_cast<std::optional<Outcome>*>(context);
    if (!fault) fault = Outcome{Reason::memory, static_cast<u32>(address)};
    return false;
}

} // namespace

template <class T>
T UnicornCpu::get(int id) const {
    T value{};
    uc_reg_read(engine_, id, &value);
    return value;
}

template <class T>
void UnicornCpu::set(int id, const T& value) {
    uc_reg_write(engine_, id, &value);
}

UnicornCpu::UnicornCpu(Space& memory, InstructionHook hook, void* context)
    : memory_(memory), hook_(hook), hook_context_(context) {}

UnicornCpu::~UnicornCpu() { close(); }

void UnicornCpu::open() {
    check(uc_open(UC_ARCH_X86, UC_MODE_32, &engine_));
    map_changes();
    set(UC_X86_REG_GDTR, uc_x86_mmr{0, system_page::gdt, 6 * 8 - 1, 0});
    set(UC_X86_REG_LDTR, uc_x86_mmr{0, system_page::ldt, 2 * 8 - 1, 0});
    set(UC_X86_REG_CS, u32{system_page::ring0_code});
    set(UC_X86_REG_SS, u32{system_page::ring0_data});
    set(UC_X86_REG_ESP, system_page::boot_stack);
    check(uc_emu_start(engine_, system_page::boot, system_page::user_mode, 0, 0));
    check(uc_context_alloc(engine_, &user_mode_));
    check(uc_context_save(engine_, user_mode_));

    uc_hook handle = 0;
    check(uc_hook_add(engine_, &handle, UC_HOOK_INTR, reinterpret_cast<void*>(on_interrupt), &fault_, 1, 0));
    check(
        uc_hook_add(engine_, &handle, UC_HOOK_MEM_INVALID, reinterpret_cast<void*>(on_refused_access), &fault_, 1, 0));
    check(uc_hook_add(engine_, &handle, UC_HOOK_EDGE_GENERATED, reinterpret_cast<void*>(on_translation), &translated_,
                      1, 0));
    // From 2.1 on, Unicorn lets a page that is only executable be read once it has touched it, unless reads are hooked.
    if (UC_API_MINOR >= 1) {
        check(uc_hook_add(engine_, &handle, UC_HOOK_MEM_READ, reinterpret_cast<void*>(on_read), nullptr,
                          u64{lifter::import_area}, u64{lifter::import_area}));
    }
    if (hook_ != nullptr)
        check(uc_hook_add(engine_, &handle, UC_HOOK_CODE, reinterpret_cast<void*>(hook_), hook_context_, 1, 0));
}

void UnicornCpu::close() {
    if (user_mode_ != nullptr) uc_context_free(std::exchange(user_mode_, nullptr));
    if (engine_ != nullptr) uc_close(std::exchange(engine_, nullptr));
    mapped_.clear();
    translated_ = 0;
}

void UnicornCpu::renew() {
    close();
    open();
}

void UnicornCpu::forget_faults() { uc_context_restore(engine_, user_mode_); }

void UnicornCpu::follow_memory() {
    if (std::exchange(setup_version_, memory_.setup_version()) != memory_.setup_version() || is_worn()) {
        renew();
    } else {
        if (layout_version_ != memory_.layout_version()) map_changes();
        drop_stale_translations();
    }
    forget_faults();
}

void UnicornCpu::map_changes() {
    const auto [gone, added] = mapping_changes(mapped_, memory_.mappings());
    for (const Mapping& mapping : gone) check(uc_mem_unmap(engine_, mapping.address, mapping.size));
    for (const Mapping& mapping : added) {
        const u32 rights = (mapping.readable ? UC_PROT_READ : 0) | (mapping.writable ? UC_PROT_WRITE : 0) |
                           (mapping.executable ? UC_PROT_EXEC : 0);
        check(uc_mem_map_ptr(engine_, mapping.address, mapping.size, rights, memory_.host(mapping.address)));
    }
    mapped_ = memory_.mappings();
    layout_version_ = memory_.layout_version();
}

void UnicornCpu::note_code(Address address) { code_pages_.insert(address & ~(page_size - 1)); }

void UnicornCpu::drop_stale_translations() {
    for (const Address page : code_pages_) {
        if (!memory_.is_touched(page)) continue;
        check(uc_ctl_remove_cache(engine_, u64{page}, u64{page} + page_size));
        // The first block of a run is translated without a word to the hook.
        constexpr u64 longest_block = 512;
        translated_ += longest_block;
    }
}

std::optional<Outcome> UnicornCpu::run(Address from) {
    fault_.reset();
    // With `until` at 0, which is never mapped, nothing is translated again; but Unicorn stops there without a word.
    const uc_err error = uc_emu_start(engine_, from, 0, 0, 0);
    if (error == UC_ERR_INSN_INVALID) return Outcome{Reason::invalid_opcode};
    if (!fault_) check(error);
    return fault_;
}

void UnicornCpu::leave() { uc_emu_stop(engine_); }

u32 UnicornCpu::general_register(unsigned number) const { return get<u32>(general_ids[number]); }

Flags UnicornCpu::flags() const { return Flags::unpack(get<u32>(UC_X86_REG_EFLAGS)); }

void UnicornCpu::read_integers(Cpu& cpu) const {
    int ids[] = {UC_X86_REG_EAX, UC_X86_REG_ECX, UC_X86_REG_EDX, UC_X86_REG_EBX, UC_X86_REG_ESP,    UC_X86_REG_EBP,
                 UC_X86_REG_ESI, UC_X86_REG_EDI, UC_X86_REG_EIP, UC_X86_REG_DS,  UC_X86_REG_EFLAGS, UC_X86_REG_ES};
    u32 flags = 0, ds = 0, es = 0;
    void* values[] = {&cpu.eax, &cpu.ecx, &cpu.edx, &cpu.ebx, &cpu.esp, &cpu.ebp,
                      &cpu.esi, &cpu.edi, &cpu.eip, &ds,      &flags,   &es};
    uc_reg_read_batch(engine_, ids, values, std::size(ids));
    cpu.flags = Flags::unpack(flags);
    cpu.ds = ds;
    cpu.es = es;
}

void UnicornCpu::write_integers(const Cpu& cpu) {
    for (unsigned i = 0; i < 8; ++i) set(general_ids[i], cpu.*general_registers[i].member);
    set(UC_X86_REG_EFLAGS, cpu.flags.pack());
    if (get<u32>(UC_X86_REG_DS) != cpu.ds) set(UC_X86_REG_DS, u32{cpu.ds});
    if (get<u32>(UC_X86_REG_ES) != cpu.es) set(UC_X86_REG_ES, u32{cpu.es});
}

u16 UnicornCpu::status_word() const { return get<u16>(UC_X86_REG_FPSW); }

void UnicornCpu::set_status_word(u16 status) { set(UC_X86_REG_FPSW, status); }

x87::State UnicornCpu::fpu() const {
    x87::State fpu{get<u16>(UC_X86_REG_FPCW), status_word()};
    const u16 tags = get<u16>(UC_X86_REG_FPTAG);
    for (int n = 0; n < 8; ++n) {
        fpu.registers[n] = get<x87::Float80>(UC_X86_REG_FP0 + n);
        if ((tags >> 2 * n & 3) != 3) fpu.occupied |= 1 << n;
    }
    return fpu;
}

void UnicornCpu::set_fpu(const x87::State& fpu) {
    u16 tags = 0;
    for (int n = 0; n < 8; ++n) {
        set(UC_X86_REG_FP0 + n, fpu.registers[n]);
        if ((fpu.occupied >> n & 1) == 0) tags |= 3 << 2 * n;
    }
    set(UC_X86_REG_FPCW, fpu.control);
    set(UC_X86_REG_FPTAG, tags);
    set_status_word(fpu.status);
}

} // namespace podlift::harness
